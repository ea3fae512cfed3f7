#include <stdio.h>
#include "shared.h"

int a[64], off;

int twice(int n) { return 2 * n; }

int bump(void)
{
    int i;
#pragma omp target teams distribute parallel for
    for (i = 0; i < 64; i++)
        a[i]++;
    if (off) return puts("never");
    return twice(1);
}
