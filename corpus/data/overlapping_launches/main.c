/* Launches that overlap in time map one array, and each writes its own part. The one that ends last
 * copies the array back, with the results of all. How many bytes they move depends on their timing. */
#include <stdio.h>

#define PARTS 3
#define STEPS 40

static int lost(const int *a, int step)
{
    int count = 0;
    for (int part = 0; part < PARTS; part++)
        count += a[part] != step;
    return count;
}

int main(void)
{
    int a[PARTS] = {0}, by_threads = 0, by_tasks = 0;
    for (int step = 1; step <= STEPS; step++) {
#pragma omp parallel for num_threads(PARTS)
        for (int part = 0; part < PARTS; part++) {
#pragma omp target map(tofrom : a)
            a[part] = step;
        }
        by_threads += lost(a, step);
    }
    for (int step = 1; step <= STEPS; step++) {
        for (int part = 0; part < PARTS; part++) {
#pragma omp target map(tofrom : a) nowait
            a[part] = step;
        }
#pragma omp taskwait
        by_tasks += lost(a, step);
    }
    printf("lost by threads: %d, by tasks: %d\n", by_threads, by_tasks);
    return by_threads + by_tasks != 0;
}
