/* Maps arrays of the sizes that its arguments give, in MiB, on a device that has 64 MiB left. */
#include "driver.h"
#include <stdlib.h>

int main(int count, char **arguments) {
  leave_memory(64 << 20);
  for (int at = 1; at < count; at++) {
    size_t bytes = (size_t)atoi(arguments[at]) << 20;
    char *data = malloc(bytes);
#pragma omp target map(alloc : data[0 : bytes])
    data[bytes - 1] = 1;
    free(data);
  }
  printf("%ld frees\n", counter("frees"));
}
