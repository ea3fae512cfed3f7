#include "driver.h"
#include <stdlib.h>

enum { BLOCKS = 100, LONG = (17 << 20) / sizeof(long) + 3 };

static struct box {
  int n, *u;
} b[BLOCKS];
#pragma omp declare mapper(struct box it) map(it, it.u[0 : it.n])

static void blocks(int beyond) {
#pragma omp target enter data map(to : b)
#pragma omp target teams distribute parallel for
  for (int k = 0; k < BLOCKS; k++) b[k].u[b[k].n - 1 + (k == 50 ? beyond : 0)] += k;
#pragma omp target exit data map(from : b)
}

static long long_copies(long *a, int passes) {
  long wrong = 0;
#pragma omp target data map(alloc : a[0 : LONG])
  for (int pass = 0; pass < passes; pass++) {
    for (long i = 0; i < LONG; i += 4099) a[i] = i + pass;
    a[LONG - 1] = pass;
#pragma omp target update to(a[0 : LONG])
    for (long i = 0; i < LONG; i += 4099) a[i] = 0;
#pragma omp target
    a[LONG - 1] += 7;
#pragma omp target update from(a[0 : LONG])
    for (long i = 0; i < LONG; i += 4099) wrong += a[i] != i + pass;
    wrong += a[LONG - 1] != pass + 7;
  }
  return wrong;
}

int main(int count, char **arguments) {
  if (count > 2) return printf("%ld wrong\n", long_copies(calloc(LONG, 8), atoi(arguments[2]))), 0;
  for (int k = 0; k < BLOCKS; k++) b[k].u = calloc(b[k].n = 4 + k % 2, sizeof(int));
  long before = counter("allocations");
  for (int pass = 0; pass < 3; pass++) blocks(atoi(arguments[1]));
  long copies = counter("copies_to_device") + counter("copies_to_host");
  printf("%ld allocations, %ld copies, ", counter("allocations") - before, copies);
  printf("%d %d\n", b[50].u[3], b[99].u[4]);
}
