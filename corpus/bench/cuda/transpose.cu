#include "device.cuh"

constexpr int TILE = 32, ROWS = 8;

__global__ void __launch_bounds__(TILE *ROWS)
    transpose_tiles(int n, const double *__restrict__ a, double *__restrict__ b) {
  __shared__ double tile[TILE][TILE + 1];
  int row = blockIdx.y * TILE, col = blockIdx.x * TILE, i = threadIdx.x;
#pragma unroll
  for (int band = 0; band < TILE; band += ROWS) {
    int j = band + threadIdx.y;
    if (row + j < n && col + i < n) tile[j][i] = a[(row + j) * n + col + i];
  }
  __syncthreads();
#pragma unroll
  for (int band = 0; band < TILE; band += ROWS) {
    int j = band + threadIdx.y;
    if (col + j < n && row + i < n) b[(col + j) * n + row + i] = tile[i][j];
  }
}

double transpose(int n) {
  int cells = n * n;
  Array<double> a(random_reals(cells), cells), b(cells);
  dim3 block(TILE, ROWS), grid(blocks(n, TILE), blocks(n, TILE));
  moves_bytes(16.0 * cells);
  enter(TRANSFER);
  a.upload(), b.reserve();
  while (next_pass()) transpose_tiles<<<grid, block>>>(n, a.device, b.device);
  enter(TRANSFER);
  a.release(), b.download();
  enter(SET_UP);
  return checksum_reals(b.host, cells);
}
