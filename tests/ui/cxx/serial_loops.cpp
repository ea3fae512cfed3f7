#include <omp.h>

template <class Body> void each(Body body) {
#pragma omp parallel for
    for (int i = 0; i < 4; i++) body(i);
}

void f(int *a) {
#pragma omp target
    each([=](int i) { a[i] = omp_get_thread_num(); });
}
