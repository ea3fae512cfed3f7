/* Heat diffusion on a square, with a five-point stencil. */
#include <stdlib.h>

#include "harness.h"

static void diffuse_square(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++) {
      int at = j * n + i;
      v[at] = 0.6 * u[at] + 0.1 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
    }
}

double stencil2d(int n) {
  int cells = n * n;
  double *u = random_reals(cells), *v = random_reals(cells);
  moves_bytes(32.0 * cells);
  enter(TRANSFER);
#pragma omp target data map(tofrom: u[:cells]) map(to: v[:cells])
  {
    while (next_pass()) {
      diffuse_square(n, u, v);
      diffuse_square(n, v, u);
    }
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(u, cells);
  free(u), free(v);
  return sum;
}
