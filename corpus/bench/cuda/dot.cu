#include "device.cuh"

constexpr int THREADS = 256;

__device__ double warp_sum(double value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
  return value;
}

__global__ void __launch_bounds__(THREADS)
    inner_product(int n, const double *__restrict__ a, const double *__restrict__ b, double *total) {
  __shared__ double of_warp[THREADS / 32];
  double sum = 0;
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
    sum += a[i] * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < THREADS / 32 ? of_warp[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

double dot(int n) {
  Array<double> a(random_reals(n), n), b(random_reals(n), n), total(1);
  int grid = resident_blocks(inner_product, THREADS);
  double sum = 0;
  moves_bytes(16.0 * n);
  enter(TRANSFER);
  a.upload(), b.upload(), total.reserve();
  while (next_pass()) {
    check(cudaMemsetAsync(total.device, 0, sizeof(double)));
    inner_product<<<grid, THREADS>>>(n, a.device, b.device, total.device);
    check(cudaMemcpy(total.host, total.device, sizeof(double), cudaMemcpyDeviceToHost));
    sum += *total.host;
  }
  enter(TRANSFER);
  a.release(), b.release(), total.release();
  enter(SET_UP);
  return sum;
}
