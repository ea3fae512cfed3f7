#define X8(x) x x x x x x x x
void f(int *a) {
#pragma omp target
    X8(X8(X8(X8(if (a[0]) a[1] = 0; else)))) a[1] = 1;
}
