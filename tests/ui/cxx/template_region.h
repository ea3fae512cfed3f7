template <class T> void clear(T *a) {
#pragma omp target
    a[0] = 0;
}
