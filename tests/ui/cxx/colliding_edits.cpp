template <class Body> void each(Body body) {
#pragma omp target
    body(4);
}

template <int N> void f(int *a) {
    each([=](int n) {
        int row[n + N];
        a[0] = row[0] = n;
    });
}

void g(int *a) { f<2>(a); }
