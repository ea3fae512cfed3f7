/* Gaussian elimination, with two launches for each pivot on a shrinking part of the matrix. */
#include <stdlib.h>

#include "harness.h"

static void copy(int cells, const double *original, double *a) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < cells; i++) a[i] = original[i];
}

static void find_factors(int n, int pivot, const double *a, double *factors) {
#pragma omp target teams distribute parallel for
  for (int row = pivot + 1; row < n; row++)
    factors[row] = a[row * n + pivot] / a[pivot * n + pivot];
}

static void eliminate(int n, int pivot, double *a, const double *factors) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = pivot + 1; row < n; row++)
    for (int col = pivot; col < n; col++) a[row * n + col] -= factors[row] * a[pivot * n + col];
}

double gauss(int n) {
  int cells = n * n;
  double *original = random_matrix(n), *a = allocate(cells, sizeof *a);
  double *factors = allocate(n, sizeof *factors);
  enter(TRANSFER);
#pragma omp target data map(to: original[:cells]) map(from: a[:cells]) map(alloc: factors[:n])
  {
    while (next_pass()) {
      copy(cells, original, a);
      for (int pivot = 0; pivot < n - 1; pivot++) {
        find_factors(n, pivot, a, factors);
        eliminate(n, pivot, a, factors);
      }
    }
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(a, cells);
  free(original), free(a), free(factors);
  return sum;
}
