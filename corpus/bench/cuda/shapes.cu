#include "device.cuh"

constexpr int THREADS = 256, WARPS = THREADS / 32;
// A scan gives each of at most this many blocks one run of tiles.
constexpr int RUNS = 1024, EACH = 4, TILE = THREADS * EACH;

#define ARRAYS int n, const double *__restrict__ u, double *__restrict__ v

__device__ int along_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int along_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void smooth_rows(ARRAYS) {
  int i = 1 + along_x(), j = along_y(), at = j * n + i;
  if (i < n - 1 && j < n) v[at] = 0.5 * (u[at - 1] + u[at + 1]);
}

__device__ double sum_of_warp(double value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

// A warp for each row.
__global__ void __launch_bounds__(THREADS) multiply(ARRAYS) {
  int j = along_y();
  if (j >= n) return;
  double sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) sum += u[j * n + i] * u[i];
  sum = sum_of_warp(sum);
  if (threadIdx.x == 0) v[j] = sum;
}

__global__ void blend(ARRAYS) {
  int i = along_x(), j = along_y(), at = j * n + i;
  if (i < n && j < n) v[at] = 0.5 * v[at] + u[at];
}

__global__ void __launch_bounds__(BLOCK_COLUMNS) precipitate(ARRAYS) {
  int first = blockIdx.x * BLOCK_CELLS + threadIdx.x;
  double falling = 0;
  for (int k = 0; k < BLOCK_LEVELS; k++) {
    falling = 0.9 * falling + u[first + k * BLOCK_COLUMNS];
    v[first + k * BLOCK_COLUMNS] = falling;
  }
}

template <int Step> __global__ void sweep(ARRAYS) {
  int i = 1 + along_x();
  if (i < n - 1) v[i] = Step == 1 ? u[i + 1] - u[i - 1] : v[i] + 0.1 * (u[i + 1] - u[i - 1]);
}

__global__ void average(ARRAYS) {
  int i = along_x(), j = 1 + along_y(), at = j * n + i;
  if (i < n && j < n - 1) v[at] = 0.5 * (u[at - n] + u[at + n]);
}

// The sum of the values of the block's earlier threads. `total` gets that of them all.
__device__ double sum_before(double value, double &total) {
  __shared__ double of_warp[WARPS];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  double through = value;
  for (int offset = 1; offset < 32; offset *= 2) {
    double earlier = __shfl_up_sync(~0u, through, offset);
    if (lane >= offset) through += earlier;
  }
  __syncthreads();
  if (lane == 31) of_warp[warp] = through;
  __syncthreads();
  double before = through - value;
  total = 0;
  for (int other = 0; other < WARPS; other++) {
    if (other < warp) before += of_warp[other];
    total += of_warp[other];
  }
  return before;
}

__device__ double of_run[RUNS];

// The first step adds up each run, and the second scans it from the sum of those before.
template <int Step> __global__ void __launch_bounds__(THREADS) accumulate(ARRAYS, int run) {
  int begin = blockIdx.x * run, end = min(n, begin + run);
  double sum = 0, carried;
  if (Step == 1)
    for (int i = begin + threadIdx.x; i < end; i += THREADS) sum += u[i] - 0.5;
  else
    for (int other = threadIdx.x; other < blockIdx.x; other += THREADS) sum += of_run[other];
  sum_before(sum, carried);
  if (Step == 1 && threadIdx.x == 0) of_run[blockIdx.x] = carried;
  for (int tile = begin; Step == 2 && tile < end; tile += TILE) {
    int first = tile + EACH * threadIdx.x;
    double through[EACH], total;
    sum = 0;
    for (int k = 0; k < EACH; k++) through[k] = sum += first + k < end ? u[first + k] - 0.5 : 0;
    double before = carried + sum_before(sum, total);
    for (int k = 0; k < EACH; k++)
      if (first + k < end) v[first + k] = before + through[k];
    carried += total;
  }
}

// Each thread has a column of bins in shared memory, so only the blocks' totals need atomics.
__global__ void __launch_bounds__(THREADS / 2) weigh(ARRAYS) {
  __shared__ double bins[WEIGHTS][THREADS / 2];
  for (int bin = 0; bin < WEIGHTS; bin++) bins[bin][threadIdx.x] = 0;
  for (int i = along_x(); i < n; i += gridDim.x * blockDim.x)
    bins[int(u[i] * WEIGHTS)][threadIdx.x] += u[i];
  __syncthreads();
  for (int bin = threadIdx.x / 32; bin < WEIGHTS; bin += WARPS / 2) {
    double sum = 0;
    for (int at = threadIdx.x % 32; at < THREADS / 2; at += 32) sum += bins[bin][at];
    sum = sum_of_warp(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(&v[bin], sum);
  }
}

__global__ void diffuse_grid(ARRAYS, double rate) {
  int i = 1 + along_x(), j = 1 + along_y(), at = j * n + i;
  if (i >= n - 1 || j >= n - 1) return;
  v[at] = u[at] + rate * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
}

// Repeats a pass from one array to another, which moves this many values.
template <class Pass> static double repeat(int from, int to, double moved, Pass pass) {
  Array<double> u(random_reals(from), from), v(random_reals(to), to);
  moves_bytes(8 * moved);
  enter(TRANSFER);
  u.upload(), v.upload();
  while (next_pass()) pass(u.device, v.device);
  enter(TRANSFER);
  u.release(), v.download();
  enter(SET_UP);
  return checksum_reals(v.host, to);
}

// The same for a kernel with a thread for each point of a square.
template <class Kernel, class... More>
static double on_square(Kernel kernel, int n, int streams, More... more) {
  dim3 block(64, 4), grid(blocks(n, block.x), blocks(n, block.y));
  return repeat(n * n, n * n, 1.0 * streams * n * n,
                [=](double *u, double *v) { kernel<<<grid, block>>>(n, u, v, more...); });
}

double nest(int n) { return on_square(smooth_rows, n, 2); }
double order(int n) { return on_square(blend, n, 3); }
double syntax(int n) { return on_square(average, n, 2); }
double components(int n) { return on_square(diffuse_grid, n, 2, 0.1); }

double matvec(int n) {
  dim3 block(32, WARPS), grid(1, blocks(n, WARPS));
  return repeat(n * n, n, 1.0 * n * n,
                [=](double *u, double *v) { multiply<<<grid, block>>>(n, u, v); });
}

double levels(int n) {
  return repeat(n * BLOCK_CELLS, n * BLOCK_CELLS, 2.0 * n * BLOCK_CELLS,
                [=](double *u, double *v) { precipitate<<<n, BLOCK_COLUMNS>>>(n, u, v); });
}

double sweeps(int n) {
  return repeat(n, n, 5.0 * n, [=](double *u, double *v) {
    sweep<1><<<blocks(n, THREADS), THREADS>>>(n, u, v);
    sweep<2><<<blocks(n, THREADS), THREADS>>>(n, v, u);
  });
}

double scan(int n) {
  int run = blocks(n, RUNS * TILE) * TILE, grid = blocks(n, run);
  return repeat(n, n, 2.0 * n, [=](double *u, double *v) {
    accumulate<1><<<grid, THREADS>>>(n, u, v, run);
    accumulate<2><<<grid, THREADS>>>(n, u, v, run);
  });
}

double weights(int n) {
  int grid = resident_blocks(weigh, THREADS / 2);
  return repeat(n, WEIGHTS, n,
                [=](double *u, double *v) { weigh<<<grid, THREADS / 2>>>(n, u, v); });
}
