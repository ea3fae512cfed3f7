/* Loops with a thread for each iteration: more than one grid holds, and bounds that C converts. */
#include <stdio.h>

enum { ROWS = 65600 };
static int written[ROWS], added[ROWS];

static void report(const char *name) {
    long sum = 0;
    for (int i = 0; i < ROWS; i++) sum += (written[i] + 3L * added[i]) * (i % 101 + 1);
    printf("%-10s %ld\n", name, sum);
}

/* Blocks of one thread, so that the outer loop needs over 65535 of them along y. */
static void two_grids(int rows) {
#pragma omp target teams distribute parallel for collapse(2) thread_limit(1) \
    map(from : written) map(tofrom : added)
    for (int row = rows - 1; row >= 0; row--)
        for (int column = 0; column < 1; column++) {
            written[row] = row + column;
            added[row] += 2;
        }
    report("two grids");
}

static void conversions(unsigned zero, long wide, int n) {
#pragma omp target teams distribute parallel for
    for (int i = zero - 3; i < n; i++) added[i + 3] += 1;
#pragma omp target teams distribute parallel for
    for (short i = wide; i <= n; i += 2) added[i] += 5;
#pragma omp target teams distribute parallel for
    for (unsigned long i = n; i > zero; i -= 3) added[i] += 7;
#pragma omp target teams distribute parallel for
    for (unsigned i = 4294967000u; i < zero - 1; i++) added[i % 512] += 11;
#pragma omp target teams distribute parallel for
    for (unsigned long i = (1ul << 63) - n; i < (1ul << 63) + n; i++) added[i % 2048] += 13;
    report("converted");
}

int main(void) {
    two_grids(ROWS);
    conversions(0, 65536 + 10, 600);
    return 0;
}
