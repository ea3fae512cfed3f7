/* `declare` at file scope and in functions, and routines at each level. */
#include <stdio.h>
#include <stdlib.h>

#define N 96

double weights[4] = {1, 2, 3, 4};
double *field;
double history[N];
int offset;
#pragma acc declare copyin(weights) create(field, offset) link(history)

#pragma acc routine seq
static double weighted(int i) { return weights[i % 4] * field[i] + offset; }

#pragma acc routine vector
static double row_sum(const double *row, int n) {
    double sum = 0;
#pragma acc loop vector reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += row[i];
    return sum;
}

static void record(int i, double value) { history[i] = value; }

/* Its data region ends at each return. */
static int scale(double *a, int n, int early) {
    double work[N];
#pragma acc declare copy(a[0:n]) create(work)
#pragma acc parallel loop default(present)
    for (int i = 0; i < n; i++) a[i] = work[i] = 2 * a[i];
    if (early) return 1;
#pragma acc parallel loop present(a[0:n], work)
    for (int i = 0; i < n; i++) a[i] += work[n - 1 - i];
    return 0;
}

static int calls(void) {
    static int count[1];
    static int is_set;
#pragma acc declare create(count)
#pragma acc update device(count) if(!is_set++)
    int result;
#pragma acc serial copyout(result)
    result = ++count[0];
    return result;
}

int main(void) {
    double a[N], sums[4];
    field = malloc(N * sizeof *field);
    for (int i = 0; i < N; i++) field[i] = i;
    offset = 5;
#pragma acc update device(offset)
#pragma acc enter data copyin(field[0:N])
#pragma acc parallel loop copyout(a, history)
    for (int i = 0; i < N; i++) record(i, a[i] = weighted(i));
#pragma acc exit data delete(field[0:N])
    scale(a, N, 1);
    scale(a, N, 0);
#pragma acc parallel loop gang
    for (int j = 0; j < 4; j++) sums[j] = row_sum(a + j * N / 4, N / 4);
    calls();
    printf("%g %g %g %g %d\n", history[7], a[3], sums[0], sums[3], calls());
    free(field);
    return 0;
}
