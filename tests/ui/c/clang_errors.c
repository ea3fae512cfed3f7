int only_gcc(void) {
    int nested(void) { return 1; }
    return 0;
}

void f(int *a) {
#pragma omp target
    a[0] = nowhere;
}
