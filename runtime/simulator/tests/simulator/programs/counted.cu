// Kernels whose counts are worked out in profile.rs. The arrays start on sectors, and in[i] is i.
#include <math.h>

#include "counted.cuh"

#define KERNEL(name) extern "C" __global__ void name(void *, int *out, const int *in, int *other)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(coalesced) {
  if (THREAD < 100) out[THREAD] = __ldg(in + THREAD); // [coalesced]
}

KERNEL(shifted) { out[THREAD + 1] = 1; }
KERNEL(strided) { out[THREAD * 8] = 1; }
KERNEL(scattered) { out[THREAD * THREAD] = 1; }
KERNEL(broadcast) { out[THREAD] = in[5]; }
KERNEL(rows) { out[threadIdx.y * 100 + threadIdx.x] = 1; }

KERNEL(divergent) {
  int i = THREAD;
  if (i % 2) {
    out[i] = in[i];
  } else {
    other[i] = 2;
  }
  out[i + 512] = 3; // [joined]
}

// A lane's first access is in the iteration of its own number.
KERNEL(triangular) {
  for (int row = 0; row < blockDim.x; row++) {
    if (row >= threadIdx.x) out[row % 16 * 32 + threadIdx.x] = row;
  }
}

// The inner loop ends sooner for even lanes.
KERNEL(ragged) {
  for (int outer = 0; outer < blockDim.x / 8; outer++) {
    for (int inner = 0; inner < (1 + threadIdx.x % 2) * 300; inner++) {
      out[outer * 32 + threadIdx.x] = inner;
    }
    other[outer * 32 + threadIdx.x] = 1; // [after inner]
  }
}

KERNEL(two_calls) {
  if (THREAD < 16) store(out + THREAD);   // [first call]
  store(out + 64 + THREAD);               // [second call]
}

KERNEL(lonely) {
  if (THREAD > 0) return;
  for (int i = 0; i < 100000 * blockDim.x; i++) out[i % 1000] = i;
}

struct Triple {
  double x, y, z;
};
KERNEL(structures) { ((Triple *)out)[THREAD] = ((const Triple *)in)[THREAD]; }

__device__ int bins[4];

KERNEL(histogram) {
  atomicAdd(bins + THREAD % 4 / 3, 1); // [bins]
}

KERNEL(block_sum) {
  __shared__ int parts[2];
  int sum = in[THREAD];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum; // [parts]
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = parts[0] + parts[1];
}

__device__ __noinline__ void fill(int *cells, int count) {
  for (int i = 0; i < count; i++) cells[i] = i;
}

KERNEL(on_stack) {
  int cells[100];
  for (int i = 0; i < blockDim.x; i++) cells[i] = i * i;
  out[THREAD] = cells[threadIdx.x];
}

KERNEL(on_alloca) {
  int *cells = (int *)alloca(4 * blockDim.x);
  fill(cells, blockDim.x);
  out[THREAD] = cells[threadIdx.x];
}

KERNEL(in_registers) {
  int value;
  store_inline(&value);
  out[THREAD] = value;
}

KERNEL(on_heap) {
  int *cells = (int *)malloc(40);
  fill(cells, blockDim.x);
  free(cells);
}

KERNEL(arithmetic) {
  double x = in[1];
  for (int i = 0; i < 10 * threadIdx.x; i++) x = exp(x * 0.001) / (x + 3);
  out[THREAD] = x;
}

// Block b stores b times, and the last to finish once for each block.
KERNEL(last_block) {
  for (int i = 0; i < blockIdx.x; i++) other[blockIdx.x] = i;
  if (atomicAdd(out, 1) == gridDim.x - 1) {
    for (int i = 0; i < gridDim.x; i++) out[1 + i] = i;
  }
}

KERNEL(powers) {
  out[THREAD] = pow(in[2] + 0.5, in[THREAD] * 0.5) + pow(in[THREAD] + 0.5, in[3] * 0.5);
}

KERNEL(swaps) {
  atomicExch(out + THREAD, atomicCAS(other + THREAD, 0, 1));
  atomicAdd(out + 100, 1);
}

// The holder's trace fills while the lanes that it would wait for are waiting for it.
KERNEL(long_lock) {
  for (bool done = false; !done;) {
    if (atomicCAS(out + 1, 0, 1) != 0) continue;
    __threadfence();
    done = true;
  }
  for (int i = 0; i < 300 * gridDim.x; i++) other[i] = i;
  out[0] += 1;
  __threadfence();
  atomicExch(out + 1, 0);
}
