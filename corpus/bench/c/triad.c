/* STREAM's triad. */
#include <stdlib.h>

#include "harness.h"

static void scale_and_add(int n, double *a, const double *b, const double *c, double scalar) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) a[i] = b[i] + scalar * c[i];
}

double triad(int n) {
  double *a = allocate(n, sizeof *a), *b = random_reals(n), *c = random_reals(n);
  moves_bytes(24.0 * n);
  enter(TRANSFER);
#pragma omp target data map(from: a[:n]) map(to: b[:n], c[:n])
  {
    while (next_pass()) scale_and_add(n, a, b, c, 0.4);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(a, n);
  free(a), free(b), free(c);
  return sum;
}
