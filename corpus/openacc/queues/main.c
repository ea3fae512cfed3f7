/* Queues that share nothing but what the runtime shares: its pool, its staging and its scratch memory. */
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, LONG = 140000, QUEUES = 3 };

static int failures;
#define CHECK(holds) ((holds) ? 0 : (failures++, printf("line %d fails\n", __LINE__)))

static void fill(double *a, int n, double value)
{
#pragma acc parallel loop present(a[0:n])
    for (int i = 0; i < n; i++) a[i] = value;
}

static void add(double *a, int n, double value, int queue)
{
#pragma acc parallel loop copy(a[0:n]) async(queue)
    for (int i = 0; i < n; i++) a[i] += value;
}

/* Its temporary is given back while the queue still uses it. */
static void reverse(double *a, int queue)
{
    double saved[N];
#pragma acc data create(saved) present(a[0:N])
    {
#pragma acc parallel loop async(queue)
        for (int i = 0; i < N; i++) saved[i] = a[i] + i;
#pragma acc parallel loop async(queue)
        for (int i = 0; i < N; i++) a[i] = saved[N - 1 - i];
    }
}

int main(void)
{
    static double a[QUEUES][N], chunks[QUEUES][N];

#pragma acc enter data create(a)
    for (int q = 0; q < QUEUES; q++) {
        double *row = a[q];
        fill(row, N, q);
        reverse(row, q);
        add(chunks[q], N, q, q);
        add(chunks[q], N, 10, q);
    }
    double first = 0, second = 0;
#pragma acc parallel loop reduction(+:first) async(1)
    for (int i = 0; i < N; i++) first += a[1][i];
#pragma acc parallel loop reduction(+:second) async(2)
    for (int i = 0; i < N; i++) second += a[2][i];
#pragma acc update self(a[0:1]) async(0)
    /* A wait for one queue is one for all that it has followed. */
#pragma acc wait(0, 1) async(2)
#pragma acc wait(2)
    CHECK(first == 500500 && second == 501500 && a[0][0] == N - 1);
    for (int q = 0; q < QUEUES; q++) CHECK(chunks[q][N - 1] == q + 10);
    CHECK(acc_async_test(1) && acc_async_test_all());

    double *far = calloc(LONG, sizeof *far);
    acc_copyin_async(far, LONG * sizeof *far, 7);
    add(far, LONG, 1, 7);
    acc_update_self_async(far, LONG * sizeof *far, 7);
    acc_update_device_async(far, LONG * sizeof *far, 7);
    add(far, LONG, 1, 7);
    acc_set_default_async(7);
#pragma acc exit data copyout(far[0:LONG]) async
    while (!acc_async_test(7)) {}
    CHECK(far[0] == 2 && far[LONG - 1] == 2 && !acc_is_present(far, 1));

    /* There are more queues than streams. */
    for (int q = 0; q < 40; q++) add(&far[q], 1, q, 100 + q);
    add(&far[40], 1, 5, acc_async_sync);
    CHECK(far[40] == 7);
    acc_wait_all();
    for (int q = 0; q < 40; q++) CHECK(far[q] == 2 + q);

    /* The program may end with work queued. */
    add(a[0], N, 1, 1);
    printf("%d failures\n", failures);
    return failures;
}
