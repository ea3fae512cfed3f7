/* Reductions of every operator, over scalars, arrays and sections, at every level. */
#include <stdio.h>

#define N 700

typedef struct {
    double value;
    int at;
} Least;

#pragma omp declare reduction(least : Least : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = omp_orig)

static int data[N];

static void operators(void) {
    long sum = 5;
    double product = 2;
    unsigned char all_bits = 0xfe;
    short any_bits = 0x100;
    unsigned parity = 7;
    int all = 1, any = 0;
    float lowest = 1e9f;
    signed char highest = -100;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(* : product) \
    reduction(& : all_bits) reduction(| : any_bits) reduction(^ : parity) reduction(&& : all) \
    reduction(|| : any) reduction(min : lowest) reduction(max : highest)
    for (int i = 0; i < N; i++) {
        sum += data[i];
        product *= i % 100 == 0 ? 2 : 1;
        all_bits &= data[i] | 0x86;
        any_bits |= data[i];
        parity ^= data[i];
        all = all && data[i] >= 0;
        any = any || data[i] == 96;
        if (data[i] + 0.5f < lowest) lowest = data[i] + 0.5f;
        if (-1 - data[i] > highest) highest = -1 - data[i];
    }
    printf("%ld %g %d %d %u %d %d %g %d\n", sum, product, all_bits, any_bits, parity, all, any, lowest, highest);
}

static void arrays(int *counts, int bins) {
    int digits[10] = {1}, grid[4][3] = {{0}};
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(37) \
    reduction(+ : digits, counts[2 : bins], grid[1 : 2][0 : 3])
    for (int i = 0; i < N; i++) {
        digits[data[i] % 10]++;
        counts[2 + data[i] % bins]++;
        grid[1 + i % 2][i % 3] += data[i];
    }
    printf("%d %d, %d %d %d, %d %d %d\n", digits[0], digits[9], counts[1], counts[2], counts[bins + 1], grid[0][2], grid[1][0], grid[2][2]);
}

static void declared(void) {
    Least least = {1e9, -1};
#pragma omp target teams distribute parallel for reduction(least : least)
    for (int i = 0; i < N; i++) {
        double value = (i - 333.25) * (i - 333.25);
        if (value < least.value) least = (Least){value, i};
    }
    printf("%g at %d\n", least.value, least.at);
}

static void levels(void) {
    long total = 0, rows[7];
#pragma omp target teams distribute reduction(+ : total) map(from : rows) num_teams(3) thread_limit(45)
    for (int row = 0; row < 7; row++) {
        long sum = row;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < 100; i++) sum += data[100 * row + i];
        rows[row] = sum;
        total += sum;
    }
    printf("%ld %ld %ld\n", total, rows[0], rows[6]);

    int evens = 0, odds = 0;
#pragma omp target parallel map(tofrom : evens, odds) num_threads(33)
    {
#pragma omp for reduction(+ : evens) nowait
        for (int i = 0; i < N; i += 2) evens += data[i];
#pragma omp for simd reduction(+ : odds)
        for (int i = 1; i < N; i += 2) odds += data[i];
    }
    printf("%d %d\n", evens, odds);

    long split = 1;
#pragma omp target map(tofrom : split)
#pragma omp teams reduction(+ : split)
#pragma omp distribute parallel for reduction(+ : split)
    for (int i = 0; i < N; i++) split += data[i];
    printf("%ld\n", split);
}

// Several list items of one array, each with its own operator.
static void items(int length) {
    long cells[8] = {0}, *p = cells;
#pragma omp target teams distribute parallel for reduction(+ : p[5 : length], p[0]) reduction(max : p[2]) map(p[:8])
    for (int i = 0; i < N; i++) {
        p[0] += data[i], p[5 + i % length]++;
        if (data[i] > p[2]) p[2] = data[i];
    }
    for (int i = 0; i < 8; i++) printf("%ld%c", cells[i], i < 7 ? ' ' : '\n');
}

int main(void) {
    int counts[12] = {0};
    for (int i = 0; i < N; i++) data[i] = i * i % 97;
    operators();
    arrays(counts, 9);
    declared();
    levels();
    items(2);
    return 0;
}
