#define X8(x) x x x x x x x x
void f(int *a, int n) {
#pragma omp target
    a[0] = X8(X8(X8(X8(n +)))) 1;
}
