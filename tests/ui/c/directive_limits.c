#define X8(x) x x x x x x x x
#define OPEN ((((((((
void f(int *a) {
#pragma omp target device(OPEN OPEN OPEN OPEN OPEN OPEN OPEN 0)
#pragma omp target map(a X8([0][0][0][0]))
#pragma omp target device(X8(X8(X8(X8(X8(1 +))))) 1)
    ;
}
