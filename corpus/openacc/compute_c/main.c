// OpenACC's compute constructs, loops and routines. All sums are of whole numbers, and so exact.
#include <stdio.h>
#include <stdlib.h>

#pragma acc routine vector
static double dot(const double *x, const double *y, int n) {
    double s = 0;
#pragma acc loop vector
    for (int i = 0; i < n; i++) s += x[i] * y[i];
    return s;
}

static double total(const double *x, int n) {
    double s = 0;
    for (int i = 0; i < n; i++) s += (i % 5 + 1) * x[i];
    return s;
}

int main(void) {
    int n = 150, m = 40, i, j;
    double *a = malloc(n * m * sizeof *a), *b = malloc(n * m * sizeof *b);
    double *row = malloc(n * sizeof *row), y[40], t = 0;

#pragma acc data copyout(a[0:n * m], b[0:n * m])
    {
#pragma acc kernels
        {
            for (j = 0; j < m; j++)
                for (i = 0; i < n; i++) {
                    t = (7 * i + 3 * j) % 11;
                    a[j * n + i] = t - 4;
                }
#pragma acc loop independent
            for (int k = 0; k < n * m; k++) b[k] = 2 * a[k];
        }
        printf("%d %d %g\n", i, j, t);

        // Reductions that no clause names.
        double sum = 1, most = -100, bins[4] = {0};
        float narrow = 0;
        int count = 0, any = 0;
#pragma acc parallel loop collapse(2)
        for (j = 0; j < m; j++)
            for (i = 0; i < n; i++) {
                t = a[j * n + i];
                sum += t;
                narrow += t;
                most = t > most ? t : most;
                if (t > 0) count++;
            }
#pragma acc parallel loop
        for (i = 0; i < n; i++) any = any || a[i] > 5;
#pragma acc parallel loop
        for (i = 0; i < n; i++) bins[1] += a[i];
#pragma acc parallel reduction(+ : bins)
        {
#pragma acc loop
            for (i = 0; i < n; i++) bins[i % 4] += 1;
        }
#pragma acc parallel loop
        for (i = 0; i < n; i++) {
#pragma acc atomic
            count += 2;
        }
        printf("%g %g %g %d %d %g\n", sum, narrow, most, count, any, total(bins, 4));

        // Each gang has its own part of what a pointer points to.
#pragma acc parallel loop gang num_gangs(6) private(row[0:n])
        for (j = 0; j < m; j++) {
#pragma acc loop worker
            for (i = 0; i < n; i++) row[i] = a[j * n + i] + j;
            double s = 0;
#pragma acc loop vector
            for (i = 0; i < n; i++) s += i * row[n - 1 - i];
            y[j] = s + dot(row, b + j * n, n);
        }
        printf("%g\n", total(y, m));

#pragma acc parallel
        {
            double twice = 2 * most;
            for (int level = 1; level < m; level++) {
#pragma acc loop gang vector
                for (int column = 0; column < n; column++) a[level * n + column] += a[(level - 1) * n + column];
#pragma acc loop gang vector
                for (int other = 0; other < n; other++) {
                    if (other == 3) continue;
                    b[other] += a[level * n + other] + twice;
                }
            }
#pragma acc loop
            for (int k = 1; k < n; k++) b[n + k] = b[k - 1];
        }
    }
    printf("%g %g\n", total(a, n * m), total(b, n * m));
    free(a), free(b), free(row);
}
