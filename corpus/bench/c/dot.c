/* A dot inner_product, whose result the host gets after every pass. */
#include <stdlib.h>

#include "harness.h"

static double inner_product(int n, const double *a, const double *b) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

double dot(int n) {
  double *a = random_reals(n), *b = random_reals(n), sum = 0;
  moves_bytes(16.0 * n);
  enter(TRANSFER);
#pragma omp target data map(to: a[:n], b[:n])
  {
    while (next_pass()) sum += inner_product(n, a, b);
    enter(TRANSFER);
  }
  enter(SET_UP);
  free(a), free(b);
  return sum;
}
