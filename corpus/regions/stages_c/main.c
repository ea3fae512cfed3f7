/* Regions that rex cuts into several launches. */
#include <stdio.h>
#include <stdlib.h>

static double sum(const double *a, int n) {
    double total = 0;
    for (int i = 0; i < n; i++) total += a[i] * (i % 7 + 1);
    return total;
}

/* A time loop whose arrays change places, with variables that the region declares. */
static void diffuse(double *a, double *b, int n, int steps) {
#pragma omp target map(a[:n], b[:n])
    {
        const double quarter = 0.25;
        const int last = n - 1;
        double *old = a, *new = b;
        int i;
        for (int step = 0; step < steps; step++) {
#pragma omp parallel for
            for (i = 1; i < last; i++) new[i] = quarter * (old[i - 1] + old[i + 1]) + step;
            double *other = old;
            old = new;
            new = other;
        }
    }
}

/* The device decides when it ends. */
static int halve(double *a, int n, int twice) {
    int passes = 0;
    double largest = 0;
#pragma omp target map(a[:n], passes)
#pragma omp parallel
    do {
#pragma omp barrier
#pragma omp single
        {
            largest = 0;
            passes++;
        }
#pragma omp for reduction(max : largest)
        for (int i = 0; i < n; i++) {
            a[i] /= 2;
            if (a[i] > largest) largest = a[i];
        }
        if (twice && a[0] >= 0) {
#pragma omp for
            for (int i = 1; i < n; i++) a[i] /= 2;
        }
    } while (largest > 1);
    return passes;
}

static void deferred(double *a, double *b, int n) {
    double factor = 2;
    int table[3] = {1, 2, 3};
#pragma omp target nowait depend(out : a[0]) map(a[:n], b[:n]) firstprivate(table)
    for (int pass = 0; pass < 2; pass++) {
        factor += table[pass];
#pragma omp parallel for
        for (int i = 0; i < n; i++) b[i] = a[n - 1 - i] * factor;
        a += 1;
#pragma omp parallel for
        for (int i = 0; i < n; i++) a[i - 1] = b[i] + table[2];
        a -= 1;
    }
#pragma omp target teams depend(in : a[0]) map(a[:n], b[:n])
    {
#pragma omp distribute
        for (int i = 0; i < n; i++) a[i] += 1;
#pragma omp distribute parallel for
        for (int i = 0; i < n; i++) b[i] += 2;
    }
}

/* Its first loop is independent unless the two overlap. */
static void plain(double *to, const double *from, int n) {
#pragma omp target
    {
        int positive = 0;
        for (int i = 0; i < n; i++) to[i] = from[i] + 1;
        for (int i = 0; i < n; i++) positive += to[i] > 3;
        to[0] = positive;
    }
}

int main(void) {
    int n = 300;
    double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
    for (int i = 0; i < n; i++) a[i] = i % 16 * 64;
    diffuse(a, b, n, 3);
    printf("%.3f %.3f\n", sum(a, n), sum(b, n));
    deferred(a, b, n);
    printf("%.3f %.3f\n", sum(a, n), sum(b, n));
    int passes = halve(a, n, 1);
    printf("%d %.5f\n", passes, sum(a, n));
#pragma omp target data map(a[:n], b[:n])
    {
        plain(b, a, n);
        plain(a + 1, a, n - 1);
    }
    printf("%.3f %.3f\n", sum(a, n), sum(b, n));
    free(a);
    free(b);
    return 0;
}
