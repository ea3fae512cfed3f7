#include "check.h"

#define LARGE 9000

static void bump(int *element) { ++*element; }

void histograms(int n, const int *x) {
    static double small[40] = {7}, large[LARGE], peak[20];
    static float table[6][5];
    static int counts[LARGE], low[30], handed[20];
    unsigned char seen[21] = {0};
    long total = 0;
#pragma omp target teams distribute parallel for map(to : x[:n])                                   \
    reduction(+ : small, large, counts, table, total) reduction(max : peak) reduction(| : seen)
    for (int i = 0; i < n; i++) {
        int v = x[i];
        small[v % 40] += v - 500000;
        large[v % LARGE] = large[v % LARGE] + v - 3;
        if (v % 3) counts[v % LARGE]++;
        else counts[0] -= 2;
        for (int k = 0; k < 5; k++) table[v % 6][k] += k;
        peak[v % 20] = fmax(peak[v % 20], v);
        seen[v % 21] |= 1 << v % 7;
        total += v;
    }
    SHOW(small, 40); SHOW(large, LARGE); SHOW(counts, LARGE); SHOW(table[5], 5);
    SHOW(peak, 20); SHOW(seen, 21); SHOW(&total, 1);

    for (int bins = 3; bins < LARGE; bins *= 40) {
        double *sums = large;
#pragma omp target teams distribute reduction(+ : sums[2:bins]) reduction(min : low) map(to : x[:n])
        for (int j = 0; j < 10; j++) {
#pragma omp parallel for reduction(+ : sums[2:bins]) reduction(min : low)
            for (int i = j; i < n; i += 10) {
                sums[2 + x[i] % bins] += 1;
                if (-x[i] < low[i % 30]) low[i % 30] = -x[i];
            }
        }
        SHOW(large, LARGE); SHOW(low, 30);
    }

    /* A team's own histogram, and one that needs copies. */
#pragma omp target teams distribute map(to : x[:n]) map(tofrom : small)
    for (int j = 0; j < 2; j++) {
        double own[20] = {1};
#pragma omp parallel for reduction(+ : own) num_threads(45)
        for (int i = j; i < n; i += 2) own[x[i] % 20] += 2;
        for (int k = 0; k < 20; k++) small[20 * j + k] = own[k];
    }
#pragma omp target teams distribute parallel for reduction(+ : handed) map(to : x[:n])
    for (int i = 0; i < n; i++) {
        handed[0]++;
        bump(&handed[x[i] % 20]);
    }
    SHOW(small, 40); SHOW(handed, 20);

    /* Each bin keeps its own scale, down to subnormal numbers, and infinities come through. */
    const double terms[6][2] = {{0x1.8p-1073, 0x1p-1074}, {0x1.0000000001p1000, -0x1p990}, {-3, 0x1p-30},
                                {INFINITY, 1},            {-INFINITY, 1e300},              {INFINITY, -INFINITY}};
    double scaled[17] = {0};
#pragma omp target teams distribute parallel for reduction(+ : scaled)
    for (int i = 0; i < 1200; i++) scaled[i % 6] += terms[i % 6][i / 6 % 2];
    for (int k = 0; k < 5; k++) printf("%a\n", scaled[k]);
    printf("%d\n", !!isnan(scaled[5]));
}
