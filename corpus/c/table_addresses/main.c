/* A constant table has one address on the device. Clang cannot link this program. */
#include <stdint.h>
#include <stdio.h>

static const double table[3] = {1, 2, 3};

static long index_of(const double *entry) { return entry - table; }

int main(void) {
  const double *entry = table + 1;
  const double *hidden = (const double *)(uintptr_t)(table + 2);
  long index = 0, other = 0;
#pragma omp target map(to: table) map(from: index)
  index = entry - table;
#pragma omp target map(to: table) map(from: other)
  other = index_of(hidden);
  printf("table %ld %ld\n", index, other);
}
