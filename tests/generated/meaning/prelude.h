#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <type_traits>
#include <utility>
#else
#include <math.h>
#include <stdlib.h>
#endif

static int current_seed;

static void report(int region, const double *values, int count) {
  printf("%d region %d\n", current_seed, region);
  for (int k = 0; k < count; k++)
    printf("%d row[%d] of %d: %.17g\n", current_seed, k, region, values[k]);
  fflush(stdout);
}

#ifdef __cplusplus
// A step enlists itself, as `main` may have no way to name it.
static struct Step { int seed; void (*run)(); } steps[1000];
static int step_count;

static int enlist(int seed, void (*run)()) {
  steps[step_count] = {seed, run};
  return step_count++;
}

static void run_steps() {
  for (int k = 0; k < step_count; k++)
    if (steps[k].seed == current_seed) steps[k].run();
}

template <class Body> void apply(int region, Body body) {
  double row[2];
#pragma omp target teams distribute parallel for map(from: row)
  for (int k = 0; k < 2; k++) row[k] = body(k);
  report(region, row, 2);
}
#endif
