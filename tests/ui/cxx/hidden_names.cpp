struct Base { int x; };

template <class T> struct Hiding : T {
    int x;
    void run(int *out) {
#pragma omp target
        out[0] = T::x;
    }
};

struct Left : Base {};
struct Right : Base {};
struct Twice : Left, Right {
    void run(int *out) {
#pragma omp target
        out[0] = Right::x;
    }
};

namespace { int level; struct Item {}; }
namespace other { int level; struct Item {}; }
int get() { return level; }

template <class T> void measure(int *out) {
#pragma omp target
    out[0] = sizeof(T);
}

void f(int *out) {
    Hiding<Base>().run(out);
    measure<Item *>(out);
#pragma omp target
    out[0] = get();
}

using namespace other;
