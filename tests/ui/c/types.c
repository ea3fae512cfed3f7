#include <stdio.h>

enum Wide { HUGE = 1L << 40 };
struct Flags { int on : 1; };
typedef int Four __attribute__((vector_size(16)));

void f(int *a, long double x, _Atomic int counter, Four four, enum Wide wide, FILE *file, struct Flags flags) {
#pragma omp target
    a[0] = x;
#pragma omp target
    a[0] = counter;
#pragma omp target
    a[0] = four[0];
#pragma omp target
    a[0] = wide;
#pragma omp target
    a[0] = file != 0;
#pragma omp target
    a[0] = (_Float16)a[1];
#pragma omp target
    a[0] = _Generic(a[1], int: 1, default: 0);
#pragma omp target
    __asm__("nop");
#pragma omp target
    { void *label = &&end; goto *label; end:; }
#pragma omp target
    { _Complex int gaussian; }
#pragma omp target
#pragma omp atomic
    flags.on++;
#pragma omp target
    { int range[4] = {[0 ... 2] = 1}; a[0] = range[0]; }
#pragma omp target
    { int class = 1, class_ = 2; a[0] = class + class_; }
}
