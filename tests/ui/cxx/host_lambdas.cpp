int next();

void f(int *a, int n) {
    int array[4] = {};
    auto changing = [=]() mutable { return n++; };
#pragma omp target
    changing();
    auto launching = [=] {
#pragma omp target update to(n)
    };
#pragma omp target
    launching();
    auto copying = [array] { return array[0]; };
#pragma omp target
    copying();
    auto calling = [value = next()] { return value; };
#pragma omp target
    calling();
    auto moving = [&] { a++; };
#pragma omp target
    moving();
    auto counting = [] { static int calls; return calls++; };
#pragma omp target
    counting();
}

template <class... T> void packs(T... values) {
    auto adding = [=] { return (values + ...); };
#pragma omp target
    adding();
}
template void packs(int, int);

template <class Body> void run(Body body) {
#pragma omp target
    body();
}
void generic() {
    [](auto x) { run([=] { return x; }); }(1);
}

int table[2] = {1, 2};
#pragma omp declare target(table)
auto second = [] { return table[1]; };
void hides(int *a, int *table) {
#pragma omp target
    a[0] = second() + table[0];
}
