#define X10(x) x x x x x x x x x x
void f(int *a) {
#pragma omp target
    a[0] = X10(X10(X10(X10(1 + 1 +)))) 1;
}
