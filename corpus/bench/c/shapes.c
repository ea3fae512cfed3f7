/* Loops as people write them, whose directives alone would leave most of a GPU idle. */
#include <stdlib.h>

#include "harness.h"

/* Only the outer loop has a directive. */
static void smooth_rows(int n, double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n - 1; i++) v[j * n + i] = 0.5 * (u[j * n + i - 1] + u[j * n + i + 1]);
}

/* A matrix times its first row. */
static void multiply(int n, double *matrix, double *v) {
#pragma omp target teams loop
  for (int j = 0; j < n; j++) {
    double sum = 0;
#pragma omp loop reduction(+: sum)
    for (int i = 0; i < n; i++) sum += matrix[j * n + i] * matrix[i];
    v[j] = sum;
  }
}

/* The outer loop has the unit stride. */
static void blend(int n, double *u, double *v) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) v[j * n + i] = 0.5 * v[j * n + i] + u[j * n + i];
}

#pragma omp declare target
static void fall(int columns, const double *source, double *flux) {
#pragma omp parallel for
  for (int i = 0; i < columns; i++) {
    double falling = 0;
    for (int k = 0; k < BLOCK_LEVELS; k++) {
      falling = 0.9 * falling + source[k * columns + i];
      flux[k * columns + i] = falling;
    }
  }
}
#pragma omp end declare target

static void precipitate(int n, double *u, double *v) {
#pragma omp target teams distribute
  for (int block = 0; block < n; block++)
    fall(BLOCK_COLUMNS, u + block * BLOCK_CELLS, v + block * BLOCK_CELLS);
}

/* No teams, and a barrier between the loops. */
static void sweep(int n, double *u, double *v) {
#pragma omp target
#pragma omp parallel
  {
#pragma omp for
    for (int i = 1; i < n - 1; i++) v[i] = u[i + 1] - u[i - 1];
#pragma omp for
    for (int i = 1; i < n - 1; i++) u[i] += 0.1 * (v[i + 1] - v[i - 1]);
  }
}

/* The Fortran version is one array assignment. */
static void average(int n, double *u, double *v) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 1; j < n - 1; j++)
    for (int i = 0; i < n; i++) v[j * n + i] = 0.5 * (u[(j - 1) * n + i] + u[(j + 1) * n + i]);
}

static void accumulate(int n, double *u, double *v) {
  double sum = 0;
#ifdef SCAN_ON_HOST /* clang 19 cannot compile a scan for a GPU. */
  for (int i = 0; i < n; i++) v[i] = sum += u[i] - 0.5;
#pragma omp target update to(v[:n])
#else
#pragma omp target map(sum)
#pragma omp parallel for reduction(inscan, +: sum)
  for (int i = 0; i < n; i++) {
    sum += u[i] - 0.5;
#pragma omp scan inclusive(sum)
    v[i] = sum;
  }
#endif
}

static void weigh(int n, double *u, double *v) {
#pragma omp target teams distribute parallel for reduction(+: v[:WEIGHTS])
  for (int i = 0; i < n; i++) v[(int)(u[i] * WEIGHTS)] += u[i];
}

struct grid {
  int n;
  double rate, *u, *v;
};

static void diffuse_grid(int n, double *u, double *v) {
  struct grid g = {n, 0.1, u, v};
#pragma omp target teams distribute parallel for collapse(2) map(to: g, g.u[:n * n], g.v[:n * n])
  for (int j = 1; j < g.n - 1; j++)
    for (int i = 1; i < g.n - 1; i++) {
      int at = j * g.n + i;
      g.v[at] = g.u[at] + g.rate * (g.u[at - 1] + g.u[at + 1] + g.u[at - g.n] + g.u[at + g.n]);
    }
}

/* Repeats a pass from one array to another, which moves this many values. */
static double repeat(void (*pass)(int, double *, double *), int n, int from, int to, double moved) {
  double *u = random_reals(from), *v = random_reals(to);
  moves_bytes(8 * moved);
  enter(TRANSFER);
#pragma omp target data map(to: u[:from]) map(tofrom: v[:to])
  {
    while (next_pass()) pass(n, u, v);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(v, to);
  free(u), free(v);
  return sum;
}

double nest(int n) { return repeat(smooth_rows, n, n * n, n * n, 2.0 * n * n); }
double matvec(int n) { return repeat(multiply, n, n * n, n, 1.0 * n * n); }
double order(int n) { return repeat(blend, n, n * n, n * n, 3.0 * n * n); }
double levels(int n) {
  return repeat(precipitate, n, n * BLOCK_CELLS, n * BLOCK_CELLS, 2.0 * n * BLOCK_CELLS);
}
double sweeps(int n) { return repeat(sweep, n, n, n, 5.0 * n); }
double syntax(int n) { return repeat(average, n, n * n, n * n, 2.0 * n * n); }
double scan(int n) { return repeat(accumulate, n, n, n, 2.0 * n); }
double weights(int n) { return repeat(weigh, n, n, WEIGHTS, n); }
double components(int n) { return repeat(diffuse_grid, n, n * n, n * n, 2.0 * n * n); }
