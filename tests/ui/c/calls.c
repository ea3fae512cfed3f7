#include <stdio.h>

int host_only(void) { return 1; }
#pragma omp declare target enter(host_only) device_type(host)
int variadic(int n, ...) { return n; }
int old_style(n) int n; { return n; }
static int never_defined(void);
int indirect(void) { return puts("no"); }

void f(int *a, int (*pointer)(void)) {
#pragma omp target
    a[0] = (*pointer)();
#pragma omp target
    a[0] = host_only();
#pragma omp target
    a[0] = variadic(1, 2);
#pragma omp target
    a[0] = old_style(1);
#pragma omp target
    a[0] = never_defined();
#pragma omp target
    a[0] = pointer != 0;
#pragma omp target
    a[0] = indirect();
}
