struct Base { int number; };
struct __attribute__((packed)) Packed : Base { char letter; };

int total;

namespace {
int twin;
void inner(int *a) {
#pragma omp target
    a[0] = twin;
}
}
int twin;

void f(int *a, Packed packed) {
#pragma omp target
    a[0] = packed.letter;
#pragma omp target
    {
        struct Reader { int read() { return total; } };
        a[0] = Reader().read();
    }
    auto one = [] { return 1; };
#pragma omp target
    a[0] = [=] { return one(); }();
#pragma omp target
    a[0] = sizeof(decltype(one));
#pragma omp target teams
    {
        int own = 1;
        enum Sized { size = sizeof own };
#pragma omp parallel
        a[0] = size;
    }
}

int twice(int n);
#define OPEN (void)0; auto opened = [=]

struct Object {
    void run(int *a, int n) {
#pragma omp target
        (void)twice;
#pragma omp target
#pragma omp parallel allocate(this)
        a[0] = 1;
        OPEN { return 1; };
#pragma omp target
        a[0] = opened();
#pragma omp target teams loop
        for (; int left = n;) n--;
    }
};
