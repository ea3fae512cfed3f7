#include "device.cuh"

// A block has one thread for each bin.
constexpr int BINS = 256, STRETCH = 16384;

__global__ void __launch_bounds__(BINS) count_samples(int n, const int *__restrict__ samples, int *total) {
  __shared__ int bins[BINS];
  int begin = blockIdx.x * STRETCH, end = begin + min(n - begin, STRETCH);
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = begin + threadIdx.x; i < end; i += BINS) atomicAdd(&bins[samples[i]], 1);
  __syncthreads();
  atomicAdd(&total[threadIdx.x], bins[threadIdx.x]);
}

double histogram(int n) {
  Array<int> samples(random_integers(n, BINS), n), total(BINS);
  moves_bytes(4.0 * n);
  enter(TRANSFER);
  samples.upload(), total.upload();
  while (next_pass()) count_samples<<<blocks(n, STRETCH), BINS>>>(n, samples.device, total.device);
  enter(TRANSFER);
  samples.release(), total.download();
  enter(SET_UP);
  return checksum_integers(total.host, BINS);
}
