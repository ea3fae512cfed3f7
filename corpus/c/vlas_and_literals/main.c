// What C has and C++ lacks: variable-length arrays, compound literals and some arithmetic.

#include <stdint.h>
#include <stdio.h>

struct point {
    int x, y;
    int tags[2];
};

static void show(const char *name, int n, const double *values) {
    printf("%s", name);
    for (int i = 0; i < n; i++) printf(" %g", values[i]);
    printf("\n");
}

static double doubled_sum(int m, double a[][m], int row) {
    double twice[m], sum = 0;
    for (int j = 0; j < m; j++) twice[j] = 2 * a[row][j];
    for (size_t j = 0; j < sizeof twice / sizeof twice[0]; j++) sum += twice[j];
    return sum + sizeof a[0];
}

static long long total(const long long *values, int n) {
    long long sum = 0;
    for (int i = 0; i < n; i++) sum += values[i];
    return sum;
}

static double corner(int n, int m, double (*whole)[n][m]) { return (*whole)[n - 1][m - 1] + ***whole; }

static void arrays(int n, int m) {
    double a[n][m], result[n];
    long long wide[n];
    for (int i = 0; i < n; i++) {
        wide[i] = 3 * i;
        for (int j = 0; j < m; j++) a[i][j] = i * j + 1;
    }

    // Of each thread. The large one does not fit on its stack.
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
        int grid[m][n], pairs[n][2], large[200 * m];
        for (int j = 0; j < m; j++)
            for (int k = 0; k < n; k++) grid[j][k] = pairs[k][1] = large[199 * m + j] = j + k;
        result[i] = doubled_sum(m, a, i) + grid[1][i] + pairs[i][1] + large[200 * m - 1];
    }
    show("of threads", n, result);

#pragma omp target teams distribute
    for (int i = 0; i < n; i++) {
        double row[m];
#pragma omp parallel for
        for (int j = 0; j < m; j++) row[j] = a[i][j];
        for (int j = 0; j < m; j++) result[i] += row[j];
    }
    show("of teams", n, result);

    // The region ends in the parallel loop that reads the array.
#pragma omp target
    {
        double reversed[n];
        for (int i = 0; i < n; i++) reversed[i] = result[n - 1 - i];
#pragma omp parallel for
        for (int i = 0; i < n; i++) result[i] = reversed[i];
    }
    show("reversed", n, result);

#pragma omp target
    {
        result[0] = sizeof a;
        result[1] = sizeof a[0];
        result[2] = sizeof result / sizeof *result;
        result[3] = total(wide, n) + (*a)[1] + *a[2] + corner(n, m, (void *)a);
    }
    show("sizes", 4, result);
}

static const struct point *larger(const struct point *a, const struct point *b) {
    return a->x > b->x ? a : b;
}

static int dot(const struct point *p, const int *weights) {
    return p->x * weights[0] + p->y * weights[1];
}

static void literals(void) {
    double result[4];
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 4; i++) {
        // Each outlives its statement.
        const struct point *p = larger(&(struct point){.y = i, .x = 2}, &(struct point){.x = i});
        int *counts = (int[]){i, i + 1}, *tags = (int[4]){[1] = i};
        counts[0]++;
        result[i] = dot(p, (int[]){3, i}) + counts[0] * counts[1] + tags[1];
        result[i] += (double[4]){0.5, 1, 2, 4}[i] + __builtin_ctz(8u << i) + UINT8_MAX;
    }
    show("literals", 4, result);
}

static void arithmetic(void) {
    enum level { LOW, HIGH } level = HIGH;
    struct{int unnamed;} box = {3};
    _Bool flag = 1;
    double result[3];
#pragma omp target firstprivate(flag)
    {
        // An enumeration with no negative constant is unsigned.
        result[0] = level - 2;
        result[1] = flag++ + box.unnamed;
        result[2] = --flag;
    }
    show("arithmetic", 3, result);
}

int main(void) {
    arithmetic();
    arrays(6, 4);
    literals();
}
