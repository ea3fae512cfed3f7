/* Many launches of a kernel that has next to nothing to do. The size is their number. */
#include <stdlib.h>

#include "harness.h"

#define LENGTH 256

static void relax(int n, double *x, const double *goal, double rate) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) x[i] += rate * (goal[i] - x[i]);
}

double launches(int n) {
  double *x = random_reals(LENGTH), *goal = random_reals(LENGTH);
  enter(TRANSFER);
#pragma omp target data map(tofrom: x[:LENGTH]) map(to: goal[:LENGTH])
  {
    while (next_pass())
      for (int step = 0; step < n; step++) relax(LENGTH, x, goal, 1e-4);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_reals(x, LENGTH);
  free(x), free(goal);
  return sum;
}
