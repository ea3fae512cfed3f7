#include "harness.h"

int main(int argc, char **argv) {
  /* Starts the device, so that no program's clock does. */
#pragma omp target enter data map(alloc: argc)
#pragma omp target exit data map(delete: argc)
  return run_suite(argc, argv, 0);
}
