#include "device.cuh"

__global__ void start(int n, int *__restrict__ level, int *__restrict__ reached) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= n) return;
  level[v] = v == 0 ? 0 : -1;
  reached[v] = 0;
}

__global__ void expand(int n, const int *__restrict__ first, const int *__restrict__ targets,
                       const int *__restrict__ level, int *__restrict__ reached, int depth) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= n || level[v] != depth) return;
  for (int edge = first[v], end = first[v + 1]; edge < end; edge++) {
    int w = targets[edge];
    if (level[w] < 0) reached[w] = 1;
  }
}

__global__ void advance(int n, int *__restrict__ level, int *__restrict__ reached, int depth,
                        int *__restrict__ more) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= n || !reached[v]) return;
  reached[v] = 0;
  level[v] = depth;
  *more = 1;
}

double bfs(int n) {
  int *starts, *ends;
  random_graph(n, &starts, &ends);
  Array<int> first(starts, n + 1), targets(ends, starts[n]), level(n), reached(n), more(1);
  int grid = blocks(n, 256);
  enter(TRANSFER);
  first.upload(), targets.upload(), level.reserve(), reached.reserve(), more.reserve();
  while (next_pass()) {
    int depth = 0;
    start<<<grid, 256>>>(n, level.device, reached.device);
    do {
      check(cudaMemsetAsync(more.device, 0, sizeof(int)));
      expand<<<grid, 256>>>(n, first.device, targets.device, level.device, reached.device, depth);
      advance<<<grid, 256>>>(n, level.device, reached.device, ++depth, more.device);
      check(cudaMemcpy(more.host, more.device, sizeof(int), cudaMemcpyDeviceToHost));
    } while (*more.host);
  }
  enter(TRANSFER);
  first.release(), targets.release(), level.download(), reached.release(), more.release();
  enter(SET_UP);
  return checksum_integers(level.host, n);
}
