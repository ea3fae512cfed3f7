// Regions that macros spell, and macros in regions.
#include <math.h>
#include <stdio.h>

#include "kernels.h"

#define N 8
#define WHOLE(a) a[0:N]
#define ROOT(x) sqrt(x)
#define JOIN(a, b) a##b
#define DOUBLE_ALL(a)                                                                              \
    do {                                                                                           \
        OFFLOAD(map(tofrom: WHOLE(a)))                                                             \
        EACH(k, N) { a[k] *= 2; }                                                                  \
    } while (0)

int main(void) {
    double a[N], sum = 0;
    float two = 2;
    int line = 0, step1 = 0;
    fill(a, N);
    DOUBLE_ALL(a);

#if N > 100
#pragma omp target teams
#elif defined(N) && !defined(MISSING)
#pragma omp target teams distribute parallel for \
    map(to: WHOLE(a)) /* a comment */ reduction(+: sum)
#endif
    for (int i = 0; i < N; i++) {
#ifdef MISSING
        this is not C
#else
#define STEP 1
        sum += a[i] * STEP;
#undef STEP
#endif
    }

#define STEP 3
#pragma omp target map(from: a[0:1], line, step1)
    {
        a[0] = ROOT(two);
        line = __LINE__;
        JOIN(step, 1) = 0;
#pragma unroll
        EACH(i, STEP) JOIN(step, 1) += STEP;
    }
    printf("%g %.15f %d %d %d\n", sum, a[0], line, step1, __LINE__);
    return 0;
}
