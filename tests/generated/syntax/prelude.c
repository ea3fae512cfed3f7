#include <stdio.h>
#include "shared.h"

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
#endif
  int kept[1] = {1};
#pragma omp target map(to: kept)
#pragma acc serial copyin(kept)
  kept[0] = 0;
  offloaded = kept[0];
  return atoi(first);
}
