/* Heat diffusion in a cube, with a seven-point stencil. */
#include <stdlib.h>

#include "harness.h"

static void diffuse_cube(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for collapse(3)
  for (int k = 1; k < n - 1; k++)
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) {
        int at = (k * n + j) * n + i;
        v[at] = 0.4 * u[at] + 0.1 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] +
                                     u[at - n * n] + u[at + n * n]);
      }
}

double stencil3d(int n) {
  int cells = n * n * n;
  double *u = random_reals(cells), *v = random_reals(cells);
  moves_bytes(32.0 * cells);
  enter(TRANSFER);
#pragma omp target data map(tofrom: u[:cells]) map(to: v[:cells])
  {
    while (next_pass()) {
      diffuse_cube(n, u, v);
      diffuse_cube(n, v, u);
    }
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(u, cells);
  free(u), free(v);
  return sum;
}
