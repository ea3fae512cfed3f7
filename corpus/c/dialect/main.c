// C that C++ rejects, or reads differently.
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum colour { RED, GREEN, BLUE };

typedef struct { float x, y, z; } float3;

struct shape {
    struct corner { int row, column; } first;
    enum { OPEN, CLOSED } state;
    unsigned class : 3;
    FILE *log;
    long double precise;
    union { int count; float weight; };
};

#pragma pack(push, 1)
struct packed { char tag; int value; };
#pragma pack(pop)

static const double weights[] = {0.25, 0.5, 0.25};

static int max(int a, int b) { return a > b ? a : b; }

static float length(float3 v) { return sqrt(v.x * v.x + v.y * v.y + v.z * v.z); }

static double trace(int n, int m, double a[n][m]) {
    double sum = 0;
    for (int i = 0; i < n && i < m; i++) sum += a[i][i];
    return sum;
}

static void scale(int n, double row[static restrict n], register double by) {
    for (int i = 0; i < n; i++) row[i] *= by;
}

static void names_and_conversions(void) {
    int new = 3, this[4] = {0}, sizes[3];
    void *template = this;
#pragma omp target map(tofrom: this) map(from: sizes)
    {
        int *private = template;
        enum colour colour = new - 1;
        bool try = true;
        private[0] = max(new, colour);
        private[1] = colour == BLUE && try;
        private[2] = abs((int)-2.5) + (INT_MAX > UINT8_MAX);
        private[3] = sizeof this / sizeof this[0];
        for (colour = RED; colour < BLUE; colour++) private[3] += 10;
        if (new > 5) goto measure;
        int late = 100, *last = &private[3];
        *last += late;
    measure:
        sizes[0] = sizeof('a');
        sizes[1] = sizeof(new < 2);
        sizes[2] = sizeof(uint_fast8_t);
    }
    printf("%d %d %d %d, %d %d %d\n", this[0], this[1], this[2], this[3], sizes[0], sizes[1], sizes[2]);
}

static void promotion(void) {
    float x = 2;
    double root, small;
#pragma omp target map(from: root, small)
    {
        root = sqrt(x);
        small = fabs(x * DBL_EPSILON) + length((float3){.y = 3, .x = 4}) * M_PI;
    }
    printf("%.15f %.5f\n", root, small);
}

static void aggregates(void) {
    struct shape shape = {.first = {1, 2}};
    struct packed packed[2] = {{'a', 1}, {'b', 2}};
    struct { long total; } sums = {0};
    typedef struct { short low, high; } range;
    range limits = {2, 5};
#pragma omp target map(tofrom: shape, sums) map(to: packed, limits, weights)
    {
        long wide = limits.high;
        struct corner corner = {.column = wide, .row = 7};
        int sparse[6] = {[4] = 1, 2, [1] = wide};
        range narrow[] = {{wide, wide + 1}};
        struct shape other = {.first.column = 9, .state = CLOSED};
        shape.first = corner;
        shape.state = 1;
        shape.class = 5;
        shape.count = other.first.column + other.state + packed[1].value;
        for (int i = 0; i < 6; i++) sums.total = 10 * sums.total + sparse[i];
        sums.total += narrow[0].high * weights[1];
    }
    printf("%d %d %d %d %d %ld\n", shape.first.row, shape.first.column, shape.state, shape.class,
           shape.count, sums.total);
}

static void variable_lengths(int n, int m) {
    const int fixed = 3;
    double grid[n][m], line[n], cube[fixed][fixed], sum = 0;
    double (*heap)[m][n] = malloc(2 * sizeof *heap);
#pragma omp target teams distribute parallel for collapse(2) map(from: grid, heap[0:2])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            grid[i][j] = 10 * i + j;
            heap[0][j][i] = 0;
            heap[1][j][i] = i - j;
        }
#pragma omp target map(tofrom: grid, sum) map(from: line, cube)
    {
        double scratch[fixed];
        scale(m, grid[1], 2);
        sum = trace(n, m, grid) + trace(2, 2, (double (*)[2])grid);
        for (int i = 0; i < n; i++) line[i] = grid[i][m - 1];
        scratch[2] = sum;
        cube[2][1] = scratch[2];
    }
    printf("%g %g %g %g\n", sum, line[1], heap[1][m - 1][1], cube[2][1]);
    free(heap);
}

static void complex_numbers(void) {
    double complex z = 1 + 2 * I, product;
    float complex w = 0.5f;
    double part;
#pragma omp target map(from: product, part)
    {
        _Complex double turned = conj(z) * I + w;
        product = 2 * z * turned;
        product += 1.5;
        part = turned;
        part += cabs(3 + 4 * I);
    }
    printf("%g %g %g\n", creal(product), cimag(product), part);
}

int main(void) {
    names_and_conversions();
    promotion();
    aggregates();
    variable_lengths(4, 5);
    complex_numbers();
    return 0;
}
