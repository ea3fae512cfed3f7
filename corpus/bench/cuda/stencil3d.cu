#include "device.cuh"

__global__ void diffuse_cube(int n, const double *__restrict__ u, double *__restrict__ v) {
  int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  int k = 1 + blockIdx.z * blockDim.z + threadIdx.z;
  if (i >= n - 1 || j >= n - 1 || k >= n - 1) return;
  int at = (k * n + j) * n + i;
  v[at] = 0.4 * u[at] +
          0.1 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - n * n] + u[at + n * n]);
}

double stencil3d(int n) {
  int cells = n * n * n;
  Array<double> u(random_reals(cells), cells), v(random_reals(cells), cells);
  dim3 block(32, 4, 2);
  dim3 grid(blocks(n - 2, block.x), blocks(n - 2, block.y), blocks(n - 2, block.z));
  moves_bytes(32.0 * cells);
  enter(TRANSFER);
  u.upload(), v.upload();
  while (next_pass()) {
    diffuse_cube<<<grid, block>>>(n, u.device, v.device);
    diffuse_cube<<<grid, block>>>(n, v.device, u.device);
  }
  enter(TRANSFER);
  u.download(), v.release();
  enter(SET_UP);
  return checksum_reals(u.host, cells);
}
