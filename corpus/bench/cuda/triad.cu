#include "device.cuh"

__global__ void scale_and_add(int n, double *__restrict__ a, const double *__restrict__ b,
                              const double *__restrict__ c, double scalar) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] + scalar * c[i];
}

double triad(int n) {
  Array<double> a(n), b(random_reals(n), n), c(random_reals(n), n);
  moves_bytes(24.0 * n);
  enter(TRANSFER);
  a.reserve(), b.upload(), c.upload();
  while (next_pass()) scale_and_add<<<blocks(n, 256), 256>>>(n, a.device, b.device, c.device, 0.4);
  enter(TRANSFER);
  a.download(), b.release(), c.release();
  enter(SET_UP);
  return checksum_reals(a.host, n);
}
