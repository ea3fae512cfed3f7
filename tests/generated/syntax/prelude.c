#include <stdio.h>
#include "shared.h"
#ifdef _OPENMP
#include <omp.h>
#endif

int one = 1, serial = 1, offloaded = 0;
static int checksum;
static void *saved;

void digest(int value) { checksum = (31L * checksum + value) % 1000003; }
void stash(void *p) { saved = p; }
void *stashed(void) { return saved; }
void *same(void *p) { return p; }

void report(int seed, int region) {
  if (region) printf("%d region %d: %d\n", seed, region, checksum);
  else printf("%d end: %d\n", seed, checksum);
  fflush(stdout);
  checksum = 0;
}

int start(const char *first) {
#ifdef _OPENMP
  serial = 0;
#pragma omp target map(from: offloaded)
  offloaded = !omp_is_initial_device();
#endif
  return atoi(first);
}
