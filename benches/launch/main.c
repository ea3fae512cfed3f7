/* Times launches on resident data, over a driver that does nothing. See scripts/launch-cost.
 *
 * usage: launch MORE_MAPPINGS THREADS [CASE] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "launch.h"

enum { ROUNDS = 101, MOST_LAUNCHES = 200 };

static const struct Case {
  const char *name;
  Launch *launch;
  int launches;
} cases[] = {
    {"c-arrays", c_pointers, MOST_LAUNCHES},
    {"c-reduction", c_reduction, MOST_LAUNCHES},
    {"c-structure", c_structure, MOST_LAUNCHES},
    {"c-one-block", c_one_block, MOST_LAUNCHES},
    {"c-all-blocks", c_all_blocks, 10},
    {"fortran-arrays", fortran_arrays, MOST_LAUNCHES},
    {"fortran-twelve-arrays", fortran_twelve_arrays, MOST_LAUNCHES},
    {"fortran-reduction", fortran_reduction, MOST_LAUNCHES},
    {"fortran-structure", fortran_structure, MOST_LAUNCHES},
    {"fortran-one-block", fortran_one_block, MOST_LAUNCHES},
    {"fortran-all-blocks", fortran_all_blocks, 10},
#ifdef BY_HAND
    {"c-by-hand", by_hand_with_pointers, MOST_LAUNCHES},
    {"fortran-by-hand", by_hand_with_arrays, MOST_LAUNCHES},
#endif
};
enum { CASES = sizeof cases / sizeof *cases };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

/* Of one launch, as the mean of a round on each thread. */
static double microseconds(const struct Case *it, int round, int threads) {
  double sum = 0;
#pragma omp parallel num_threads(threads) reduction(+: sum)
  {
    const double start = now();
    for (int i = 0; i < it->launches; i++) it->launch((round * it->launches + i) % BLOCKS + 1);
    sum += now() - start;
  }
  return sum / it->launches / threads;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments) {
  if (count < 3) return fputs("run scripts/launch-cost\n", stderr), 2;
  const int mappings = atoi(arguments[1]), threads = atoi(arguments[2]);
  double *others = calloc(mappings, sizeof *others);
  for (int i = 0; i < mappings; i++) {
#pragma omp target enter data map(alloc: others[i:1])
  }
  c_enter();
  fortran_enter();
#ifdef BY_HAND
  find_kernels();
#endif

  int runs[CASES];
  for (int i = 0; i < CASES; i++) runs[i] = count == 3 || !strcmp(cases[i].name, arguments[3]);
  /* The cases take turns, so that a change in the machine's speed falls on them all. */
  static double costs[CASES][ROUNDS];
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < CASES; i++)
      if (runs[i]) costs[i][round] = microseconds(&cases[i], round, threads);
  for (int i = 0; i < CASES; i++) {
    qsort(costs[i], ROUNDS, sizeof **costs, ascending);
    if (runs[i]) printf("%s %.2f\n", cases[i].name, costs[i][ROUNDS / 2]);
  }
}
