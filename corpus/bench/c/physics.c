#include "physics.h"

#include <math.h>

#pragma omp declare target
double condense(double *temperature, double *vapour) {
  double saturation = 0.0038 * exp(17.27 * (*temperature - 273.15) / (*temperature - 35.85));
  double excess = 0.1 * fmax(*vapour - saturation, 0.0);
  *vapour -= excess;
  *temperature += 2490.0 * excess;
  return excess;
}

/* The Thomas algorithm, for a tridiagonal system. */
void mix(double profile[LEVELS], double strength) {
  double upper[LEVELS];
  upper[0] = strength / (1.0 + strength);
  profile[0] /= 1.0 + strength;
  for (int k = 1; k < LEVELS; k++) {
    double scale = 1.0 / (1.0 + strength * ((k < LEVELS - 1 ? 2.0 : 1.0) - upper[k - 1]));
    upper[k] = strength * scale;
    profile[k] = (profile[k] + strength * profile[k - 1]) * scale;
  }
  for (int k = LEVELS - 2; k >= 0; k--) profile[k] += upper[k] * profile[k + 1];
}
#pragma omp end declare target
