#include "device.cuh"

constexpr int LENGTH = 256;

__global__ void relax(int n, double *__restrict__ x, const double *__restrict__ goal, double rate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += rate * (goal[i] - x[i]);
}

double launches(int n) {
  Array<double> x(random_reals(LENGTH), LENGTH), goal(random_reals(LENGTH), LENGTH);
  enter(TRANSFER);
  x.upload(), goal.upload();
  while (next_pass())
    for (int step = 0; step < n; step++) relax<<<1, LENGTH>>>(LENGTH, x.device, goal.device, 1e-4);
  enter(TRANSFER);
  x.download(), goal.release();
  enter(SET_UP);
  return checksum_reals(x.host, LENGTH);
}
