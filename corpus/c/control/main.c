// Loop forms, and the control flow of C among directives.
#include <stddef.h>
#include <stdio.h>

static int classify(int *counts, int value) {
    if (value < 0) return -1;
    switch (value % 4) {
    case 0:
#pragma omp atomic
        counts[0]++;
        // fall through
    case 1:
        if (value > 8) break;
#pragma omp atomic
        counts[1] = 2 + counts[1];
        break;
    default:
        goto done;
    }
    return 1;
done:
    return 0;
}

static void loop_forms(unsigned step) {
    int a[20] = {0};
    long total = 0;
    size_t k;
#pragma omp target teams distribute parallel for map(tofrom: a)
    for (int i = 19; 0 <= i; i = i - step) a[i] += 1;
#pragma omp target teams distribute parallel for map(tofrom: a)
    for (k = 2; k != 10; ++k) {
        if (k == 5) continue;
        a[k] += 10;
    }
#pragma omp target teams distribute parallel for map(tofrom: a)
    for (int *p = a + 1; p < a + 20; p += 4) *p += 100;
#pragma omp target teams distribute parallel for collapse(2) reduction(+: total)
    for (short i = 0; i < 4; i++) {
        for (unsigned char j = 5; j > 0; j--) total += a[5 * i + j - 1] * (i + j);
    }
    printf("%ld\n", total);
}

static void jumps(void) {
    int counts[2] = {0}, classified = 0, rounds = 0, a[8] = {0};
#pragma omp target teams distribute parallel for reduction(+: classified) map(tofrom: counts)
    for (int i = -2; i < 14; i++) classified += classify(counts, i);
#pragma omp target map(tofrom: rounds, a)
    {
        enum { LIMIT = 3 };
        const int width = 8;
        for (;; rounds++) {
            if (rounds == 1) continue;
            if (rounds > LIMIT) break;
#pragma omp parallel for
            for (int i = 0; i < width; i++) a[i] += i;
        }
    }
    printf("%d %d %d %d %d\n", counts[0], counts[1], classified, rounds, a[7]);
}

int main(void) {
    loop_forms(3);
    jumps();
    return 0;
}
