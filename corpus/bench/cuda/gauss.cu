#include "device.cuh"

__global__ void copy(int cells, const double *__restrict__ original, double *__restrict__ a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cells) a[i] = original[i];
}

__global__ void find_factors(int n, int pivot, const double *__restrict__ a,
                             double *__restrict__ factors) {
  int row = pivot + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) factors[row] = a[row * n + pivot] / a[pivot * n + pivot];
}

__global__ void eliminate(int n, int pivot, double *__restrict__ a,
                          const double *__restrict__ factors) {
  int col = pivot + blockIdx.x * blockDim.x + threadIdx.x;
  int row = pivot + 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (col < n && row < n) a[row * n + col] -= factors[row] * a[pivot * n + col];
}

double gauss(int n) {
  int cells = n * n;
  Array<double> original(random_matrix(n), cells), a(cells), factors(n);
  enter(TRANSFER);
  original.upload(), a.reserve(), factors.reserve();
  while (next_pass()) {
    copy<<<blocks(cells, 256), 256>>>(cells, original.device, a.device);
    for (int pivot = 0; pivot < n - 1; pivot++) {
      int rows = n - 1 - pivot;
      dim3 block(64, 4), grid(blocks(rows + 1, block.x), blocks(rows, block.y));
      find_factors<<<blocks(rows, 128), 128>>>(n, pivot, a.device, factors.device);
      eliminate<<<grid, block>>>(n, pivot, a.device, factors.device);
    }
  }
  enter(TRANSFER);
  original.release(), a.download(), factors.release();
  enter(SET_UP);
  return checksum_reals(a.host, cells);
}
