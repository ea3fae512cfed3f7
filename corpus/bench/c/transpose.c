/* A matrix transposed through tiles that a team shares, so that reads and writes are contiguous. */
#include <stdlib.h>

#include "harness.h"

#define TILE 32

static void transpose_tiles(int n, const double *a, double *b) {
#pragma omp target teams distribute collapse(2) thread_limit(256)
  for (int row = 0; row < n; row += TILE)
    for (int col = 0; col < n; col += TILE) {
      double tile[TILE][TILE + 1];
#pragma omp parallel
      {
#pragma omp for collapse(2)
        for (int j = 0; j < TILE; j++)
          for (int i = 0; i < TILE; i++)
            if (row + j < n && col + i < n) tile[j][i] = a[(row + j) * n + col + i];
#pragma omp for collapse(2) nowait
        for (int j = 0; j < TILE; j++)
          for (int i = 0; i < TILE; i++)
            if (col + j < n && row + i < n) b[(col + j) * n + row + i] = tile[i][j];
      }
    }
}

double transpose(int n) {
  int cells = n * n;
  double *a = random_reals(cells), *b = allocate(cells, sizeof *b);
  moves_bytes(16.0 * cells);
  enter(TRANSFER);
#pragma omp target data map(to: a[:cells]) map(from: b[:cells])
  {
    while (next_pass()) transpose_tiles(n, a, b);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(b, cells);
  free(a), free(b);
  return sum;
}
