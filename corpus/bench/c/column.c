/* Column physics: a thread for each column, with private arrays and calls into another file. */
#include <stdlib.h>

#include "harness.h"
#include "physics.h"

static void step(int n, double *temperature, double *vapour, const double *strength, double *rain) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double profile[LEVELS], fallen = 0;
    for (int k = 0; k < LEVELS; k++) {
      profile[k] = temperature[k * n + i];
      fallen += condense(&profile[k], &vapour[k * n + i]);
    }
    mix(profile, strength[i]);
    for (int k = 0; k < LEVELS; k++) temperature[k * n + i] = profile[k];
    rain[i] += fallen;
  }
}

double column(int n) {
  int cells = n * LEVELS;
  double *temperature = random_reals(cells), *vapour = random_reals(cells);
  double *strength = random_reals(n), *rain = random_reals(n);
  for (int i = 0; i < cells; i++) {
    temperature[i] = 260 + 40 * temperature[i];
    vapour[i] *= 0.02;
  }
  moves_bytes(32.0 * cells + 24.0 * n);
  enter(TRANSFER);
#pragma omp target data map(tofrom: temperature[:cells], rain[:n]) \
    map(to: vapour[:cells], strength[:n])
  {
    while (next_pass()) step(n, temperature, vapour, strength, rain);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(temperature, cells);
  sum += checksum_reals(rain, n);
  free(temperature), free(vapour), free(strength), free(rain);
  return sum;
}
