#include <cmath>
#include <string>

struct Dual { double value; };
Dual sqrt(Dual dual) { return dual; }
template <class T> T root(T x) { return sqrt(x); }

template <class T> void choose(T *a, int n, int m) {
#pragma omp parallel
    if constexpr (sizeof(T) == 4) a[0] = n; else a[0] = m;
}

template <class T> void rename() {
#pragma omp target
    { using Own = T; }
}

template <class... T> void packs(int *a, T... values) {
#pragma omp target
    if constexpr (sizeof(int) == 1) a[0] = sizeof...(T);
    auto adding = [=](auto x) { return (values + ... + x); };
#pragma omp target
    a[0] = adding(1);
}

void f(float *a, double *b, int *c) {
#pragma omp target
    a[0] = root(a[0]) + root(Dual{1}).value;
#pragma omp target
    { choose(a, 1, 2); choose(b, 1, 2); }
    rename<std::string>();
    packs(c, 1, 2);
}

template <int N> void sized(int *a) {
    const int length = N + 1;
#pragma omp target teams
    {
        typedef char Row[length];
#pragma omp parallel
        a[0] = sizeof(Row);
    }
}
template void sized<1>(int *);
