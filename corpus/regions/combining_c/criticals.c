#include "check.h"

void criticals(int n, const int *x) {
    double sum = 1, top = NAN, least = -2, held = 0, best = -1;
    int count = 0, at = -1, bins[8] = {0};
    unsigned pair[2] = {0, 0};
#pragma omp target teams distribute parallel for map(tofrom : sum, top, least, held, best, count, at) map(to : x[:n])
    for (int i = 0; i < n; i++) {
        const int v = x[i];
#pragma omp critical
        {
            sum += x[i];
            count++;
            bins[v % 8] = bins[v % 8] + 2;
        }
#pragma omp critical
        top = fmax(top, v - 2000000.0);
#pragma omp critical
        if (500 - v < least) least = 500 - v;
        /* These keep the lock: one reaches what the next reads, and the last is no update. */
#pragma omp critical
        held += 1;
#pragma omp critical
        {
            double old = held;
            held = old + 2;
        }
#pragma omp critical
        if (v > best) best = v, at = i;
        /* Each sees the other's value, so the sum of the second is that of 1 to n. */
#pragma omp critical(together)
        {
            pair[0] += 1;
            pair[1] += pair[0];
        }
    }
    printf("%.0f %.0f %.0f %.0f %d %d\n", sum, top, least, held, count, at);
    SHOW(bins, 8); SHOW(pair, 2);

    /* The lock is needed where the two pointers lead to one array. */
    for (int overlaps = 0; overlaps < 2; overlaps++) {
        unsigned one[2] = {1, 1}, other[2] = {3, 5}, *to = one, *from = overlaps ? one : other;
#pragma omp target teams distribute parallel for map(tofrom : to[:2]) map(to : from[:2])
        for (int i = 0; i < 60; i++) {
#pragma omp critical
            to[i % 2] += from[i % 2];
        }
        SHOW(one, 2);
    }
}
