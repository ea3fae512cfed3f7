int where(int line = __builtin_LINE()) { return line; }

void places(int *a) {
#pragma omp target
    a[0] = __builtin_LINE();
#pragma omp target
    a[0] = where();
}
