/* Teams with sequential code between their parallel regions. */
#include <stdio.h>

#define TILE 48
#define TILES 5

static int values[TILES * TILE];

static void report(const char *name) {
    unsigned long sum = 0;
    for (int i = 0; i < TILES * TILE; i++) sum = sum * 31 + values[i];
    printf("%-12s %lu\n", name, sum);
}

/* An array of the team, and loops and branches around parallel regions. */
static void prefix_sums(void) {
#pragma omp target teams distribute thread_limit(20)
    for (int tile = 0; tile < TILES; tile++) {
        int from[TILE], to[TILE];
        const int base = tile * TILE;
        if (tile == 3) continue;
#pragma omp parallel for
        for (int i = 0; i < TILE; i++) from[i] = values[base + i];
        for (int reach = 1; reach < TILE; reach *= 2) {
#pragma omp parallel
            {
#pragma omp for
                for (int i = 0; i < TILE; i++) to[i] = from[i] + (i >= reach ? from[i - reach] : 0);
#pragma omp for
                for (int i = 0; i < TILE; i++) from[i] = to[i];
            }
            if (from[TILE - 1] > 900) break;
        }
        int total = from[TILE - 1];
        total += tile;
#pragma omp parallel for
        for (int i = 0; i < TILE; i++) values[base + i] = total - from[i];
    }
    report("prefix sums");
}

/* An array that is too large for shared memory. */
static void large_array(void) {
#pragma omp target teams distribute num_teams(2) thread_limit(32)
    for (int tile = 0; tile < TILES; tile++) {
        double spread[8000];
#pragma omp parallel for
        for (int i = 0; i < TILE; i++) spread[i * 160] = values[tile * TILE + i];
#pragma omp parallel for
        for (int i = 0; i < TILE; i++) values[tile * TILE + i] += (int)spread[(TILE - 1 - i) * 160];
    }
    report("large array");
}

/* A worksharing loop and a parallel region in called functions. */
static void add_all(int *list, int count, int amount) {
#pragma omp for
    for (int i = 0; i < count; i++) list[i] += amount;
}

static int sum_all(const int *list, int count) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += list[i];
    return sum;
}

static void orphans(void) {
    int sum = 0;
#pragma omp target map(tofrom : sum)
    {
        add_all(values, 10, 1);
#pragma omp parallel num_threads(7)
        add_all(values, TILES * TILE, 2);
#pragma omp parallel num_threads(40)
        {
            add_all(values, TILES * TILE, 3);
#pragma omp single
            sum = sum_all(values, TILE);
        }
    }
    printf("sum          %d\n", sum);
    report("orphans");
}

static void worksharing(void) {
    int last = 0, singles = 0, masters = 0;
#pragma omp target parallel map(tofrom : last, singles, masters) num_threads(5)
    {
        int offset;
#pragma omp single copyprivate(offset)
        offset = ++singles * 10;
#pragma omp sections lastprivate(last)
        {
#pragma omp section
            values[0] = last = offset + 1;
#pragma omp section
            values[1] = last = offset + 2;
#pragma omp section
            values[2] = last = offset + 3;
        }
#pragma omp master
        masters++;
#pragma omp barrier
#pragma omp single
        {
            int seed = masters, *cells = values;
#pragma omp task shared(cells) depend(out : cells[3])
            cells[3] = seed + last;
#pragma omp task depend(in : cells[3])
            cells[4] = cells[3] * 2;
#pragma omp taskwait
#pragma omp taskloop
            for (int i = 5; i < 20; i++) cells[i] = cells[4] + i;
        }
    }
    printf("counts       %d %d %d\n", last, singles, masters);
    report("worksharing");
}

int main(void) {
    for (int i = 0; i < TILES * TILE; i++) values[i] = i * 7 % 41;
    prefix_sums();
    large_array();
    orphans();
    worksharing();
    return 0;
}
