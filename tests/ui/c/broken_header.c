#define div_t 1
#include <stdlib.h>

void f(int *a) {
#pragma omp target
    a[0] = 1;
}
