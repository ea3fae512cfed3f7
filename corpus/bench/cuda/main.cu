#include "device.cuh"

static void wait() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

// The ceiling for the programs that memory bandwidth limits. Reads and writes both count.
static void measure_copy() {
  const size_t bytes = 1ul << 30;
  const int passes = 20;
  char *from, *to;
  cudaEvent_t start, stop;
  check(cudaMalloc(&from, bytes));
  check(cudaMalloc(&to, bytes));
  check(cudaMemset(from, 0x5a, bytes));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  for (int pass = 0; pass <= passes; pass++) {
    if (pass == 1) check(cudaEventRecord(start));
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
  }
  check(cudaEventRecord(stop));
  wait();
  float milliseconds;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  fprintf(stderr, "rex-bench copy compute %e\n", 1e-3 * milliseconds / passes);
  fprintf(stderr, "rex-bench copy bytes %e\n", 2.0 * bytes);
  check(cudaFree(from));
  check(cudaFree(to));
}

int main(int argc, char **argv) {
  if (argc > 1) measure_copy();
  return run_suite(argc, argv, wait);
}
