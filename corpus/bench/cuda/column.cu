#include "device.cuh"

constexpr int LEVELS = 24;

__device__ __forceinline__ double condense(double &t, double &q) {
  double excess = 0.1 * fmax(q - 0.0038 * exp(17.27 * (t - 273.15) / (t - 35.85)), 0.0);
  q -= excess;
  t += 2490.0 * excess;
  return excess;
}

// Every loop over the levels is unrolled, so that the profiles stay in registers.
__device__ __forceinline__ void mix(double (&x)[LEVELS], double strength) {
  double upper[LEVELS];
  upper[0] = strength / (1.0 + strength);
  x[0] /= 1.0 + strength;
#pragma unroll
  for (int k = 1; k < LEVELS; k++) {
    double scale = 1.0 / (1.0 + strength * ((k < LEVELS - 1 ? 2.0 : 1.0) - upper[k - 1]));
    upper[k] = strength * scale;
    x[k] = (x[k] + strength * x[k - 1]) * scale;
  }
#pragma unroll
  for (int k = LEVELS - 2; k >= 0; k--) x[k] += upper[k] * x[k + 1];
}

__global__ void __launch_bounds__(128)
    step(int n, double *__restrict__ temperature, double *__restrict__ vapour,
         const double *__restrict__ strength, double *__restrict__ rain) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double profile[LEVELS], fallen = 0;
#pragma unroll
  for (int k = 0; k < LEVELS; k++) {
    profile[k] = temperature[k * n + i];
    fallen += condense(profile[k], vapour[k * n + i]);
  }
  mix(profile, strength[i]);
#pragma unroll
  for (int k = 0; k < LEVELS; k++) temperature[k * n + i] = profile[k];
  rain[i] += fallen;
}

double column(int n) {
  int cells = n * LEVELS;
  Array<double> temperature(random_reals(cells), cells), vapour(random_reals(cells), cells);
  Array<double> strength(random_reals(n), n), rain(random_reals(n), n);
  for (int i = 0; i < cells; i++) {
    temperature.host[i] = 260 + 40 * temperature.host[i];
    vapour.host[i] *= 0.02;
  }
  moves_bytes(32.0 * cells + 24.0 * n);
  enter(TRANSFER);
  temperature.upload(), vapour.upload(), strength.upload(), rain.upload();
  while (next_pass())
    step<<<blocks(n, 128), 128>>>(n, temperature.device, vapour.device, strength.device,
                                  rain.device);
  enter(TRANSFER);
  temperature.download(), vapour.release(), strength.release(), rain.download();
  enter(SET_UP);
  double sum = checksum_reals(temperature.host, cells);
  return sum + checksum_reals(rain.host, n);
}
