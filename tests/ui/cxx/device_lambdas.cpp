#include <omp.h>

void f(int *a) {
#pragma omp target
    {
        auto changing = [=]() mutable { a++; };
#pragma omp parallel
        changing();
    }
#pragma omp target
    {
        auto first = [] {};
        auto second = first;
#pragma omp parallel
        second();
    }
#pragma omp target
    {
        auto thread = [] { return omp_get_thread_num(); };
#pragma omp parallel
        a[thread()] = 0;
    }
#pragma omp target
    {
        int array[2] = {};
        auto copying = [array] { return array[0]; };
#pragma omp parallel
        a[0] = copying();
    }
}

struct Object {
    int n;
    void f(int *a) {
#pragma omp target
        a[0] = [*this] { return n; }();
    }
};
