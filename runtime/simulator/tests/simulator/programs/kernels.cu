// Right and wrong kernels for driver_host.cpp. Tests find lines by the labels in comments.
#include <assert.h>
#include <stdio.h>

#define KERNEL(name) extern "C" __global__ void name(void *, int *out, const int *in, int *other)

__device__ int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Memory

KERNEL(read_other) {
  out[0] = other[7]; // [other]
}

KERNEL(copy) {
  int i = global_thread();
  out[i] = in[i] + 1; // [copy]
}

KERNEL(underrun) {
  out[0] = in[in[0] - 1]; // [underrun]
}

KERNEL(misaligned) {
  out[0] = *(const int *)((const char *)in + in[2]); // [misaligned]
}

KERNEL(store_by_libm) {
  frexp(8.0 * blockDim.x, out);
}

KERNEL(shared_overrun) {
  __shared__ int first[32], second[32];
  first[threadIdx.x] = 1; // [shared overrun]
  second[threadIdx.x % 32] = 2;
  __syncthreads();
  out[threadIdx.x] = first[in[1]] + second[in[1]];
}

KERNEL(shared_is_fresh) {
  __shared__ int value[2];
  if (value[in[0]] == 5) atomicAdd(out, 1);
  value[in[0]] = 5;
}

KERNEL(foreign_stack) {
  __shared__ int *address;
  int own = in[1];
  if (threadIdx.x == 0) address = &own;
  __syncthreads();
  out[threadIdx.x] = *address; // [foreign stack]
  __syncthreads();
}

KERNEL(long_memcpy) {
  memcpy(out, in + 1, 4000 * in[1]); // [memcpy]
}

KERNEL(heap) {
  int *block = (int *)malloc(8);
  block[in[1]] = 4;
  out[0] = block[in[1]];
  out[1] = malloc(1 << 30) == nullptr;
  if (blockDim.x > 1) free(block);
  out[2] = block[in[1]]; // [heap]
}

struct Pair {
  __device__ Pair() {}
  int first, second;
};

template <class T> __device__ T &slot() {
  static __shared__ T value;
  return value;
}

__device__ int table[3] = {10, 20, 30};

KERNEL(storage) {
  int large[50000];
  for (int i = 0; i < 50000; i++) large[i] = i;
  if (threadIdx.x == 0) slot<Pair>().second = 3;
  __syncthreads();
  const int found[] = {large[in[999]], table[in[2]], "abc"[in[1]], slot<Pair>().second};
  out[threadIdx.x] = found[threadIdx.x];
}

struct Shape {
  __device__ virtual int corners() const { return 0; }
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

KERNEL(objects) {
  Shape *shape = threadIdx.x % 2 ? new Square : new Shape;
  out[threadIdx.x] = shape->corners();
  delete shape;
}

// Barriers

template <bool barrier> __device__ void reverse(int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x; // [tile write]
  if (barrier) __syncthreads();
  out[global_thread()] = tile[63 - threadIdx.x]; // [tile read]
}
KERNEL(with_barrier) { reverse<true>(out); }
KERNEL(without_barrier) { reverse<false>(out); }

__device__ void wait_for_all() { __syncthreads(); }

KERNEL(divergent_barrier) {
  if (threadIdx.x % 2) {
    wait_for_all(); // [odd barrier]
    out[threadIdx.x] = 1;
  } else {
    out[threadIdx.x] = 2;
    wait_for_all(); // [even barrier]
  }
}

KERNEL(legal_barriers) {
  if (threadIdx.x >= 40) return;
  if (threadIdx.x % 2) {
    out[threadIdx.x + 100] = 9;
    __barrier_sync(0);
  } else {
    __barrier_sync(0);
    if (threadIdx.x == 0) out[3] = out[101];
  }
  int count = __syncthreads_count(threadIdx.x < 7), all = __syncthreads_and(threadIdx.x < 7);
  int any = __syncthreads_or(threadIdx.x == 39);
  if (threadIdx.x == 0) out[0] = count, out[1] = all, out[2] = any;
}

// Warps

__device__ int warp_sum(int value, unsigned lanes, bool guarded) {
  unsigned mask = ~0u >> (32 - lanes);
  for (int distance = 16; distance > 0; distance /= 2) {
    int next = __shfl_down_sync(mask, value, distance);
    if (!guarded || threadIdx.x + distance < lanes) value += next;
  }
  return value;
}
KERNEL(guarded_sum) { out[threadIdx.x] = warp_sum(threadIdx.x, blockDim.x, true); }
KERNEL(unguarded_sum) { out[threadIdx.x] = warp_sum(threadIdx.x, blockDim.x, false); }

KERNEL(votes) {
  int found[] = {(int)__ballot_sync(~0u, threadIdx.x % 8 == 1), __all_sync(~0u, threadIdx.x < 31),
                 (int)__shfl_xor_sync(~0u, threadIdx.x + 0.5, 5), __shfl_sync(~0u, in[threadIdx.x], 9)};
  out[threadIdx.x] = found[threadIdx.x % 4];
}

KERNEL(unnamed_lane) {
  out[threadIdx.x] = __shfl_sync(0xffff, 1, 0); // [unnamed]
}

KERNEL(missing_lane) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_sync(~0u, 1, 0); // [missing]
  __syncthreads(); // [elsewhere]
}

template <bool sync> __device__ void exchange(int *out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x; // [lane write]
  if (sync) __syncwarp();
  int next = __shfl_xor_sync(~0u, threadIdx.x, 1);
  out[threadIdx.x] = tile[next]; // [lane read]
}
KERNEL(with_syncwarp) { exchange<true>(out); }
KERNEL(without_syncwarp) { exchange<false>(out); }

// Races

KERNEL(lost_update) {
  out[0] += 1; // [lost update]
}

KERNEL(atomic_update) {
  atomicAdd(out, 1);
  atomicMax(out + 1, global_thread());
  atomicSub(out + 2, 2);
  for (int seen = 0, old; (old = atomicCAS(out + 3, seen, seen + 3)) != seen;) seen = old;
}

KERNEL(block_atomic) {
  atomicAdd_block(out, 1); // [block atomic]
}

KERNEL(same_value) {
  out[0] = 7;
  ((char *)out)[4 + global_thread() % 2] = 1;
}

KERNEL(different_values) {
  out[0] = global_thread(); // [different values]
}

KERNEL(neighbouring_bytes) { ((char *)out)[global_thread()] = global_thread() % 4 == 0; }

KERNEL(byte_atomics) {
  __shared__ __align__(4) char counts[3];
  if (threadIdx.x < 3) counts[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x == 0) counts[0] = 5;
  unsigned *word = (unsigned *)counts, one = 1 << 8 * (1 + blockDim.x / 16);
  for (unsigned seen = 0, old; (old = atomicCAS(word, seen, seen + one)) != seen;) seen = old; // [byte]
  __syncthreads();
  if (threadIdx.x < 3) out[threadIdx.x] = counts[threadIdx.x];
}

template <bool fenced> __device__ void count_under_lock(int *lock, int *count) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  if (fenced) __threadfence();
  *count += 1; // [locked]
  if (fenced) __threadfence();
  atomicExch(lock, 0);
}
KERNEL(fenced_lock) { count_under_lock<true>(out + 1, out); }
KERNEL(unfenced_lock) { count_under_lock<false>(out + 1, out); }
KERNEL(separate_locks) { count_under_lock<true>(out + 1 + blockIdx.x, out); }

KERNEL(held_lock) {
  while (atomicCAS(out, 0, 1) != 0) {} // [held]
}

// It polls for longer than a deadlock takes to be found, but writes as it goes.
KERNEL(busy_poller) {
  for (int i = 0; i < 17000000 + in[0]; i++) out[0] = i + *(volatile int *)(out + 1);
}

KERNEL(relay) {
  volatile int *flags = out + 100;
  if (threadIdx.x > 0) {
    while (!flags[threadIdx.x - 1]) __nanosleep(10);
    __threadfence();
  }
  if (threadIdx.x == 0) out[0] = 42;
  if (threadIdx.x == blockDim.x - 1) out[1] = out[0];
  __threadfence();
  flags[threadIdx.x] = 1;
}

template <bool fenced> __device__ void last_block_sums(int *out, int *partial) {
  __shared__ bool last;
  if (threadIdx.x == 1) partial[blockIdx.x] = blockIdx.x; // [partial write]
  __syncthreads();
  if (threadIdx.x == 0) {
    if (fenced) __threadfence();
    last = atomicAdd(out + 1, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!last) return;
  __threadfence();
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicAdd(out, partial[i]); // [partial read]
}
KERNEL(fenced_ticket) { last_block_sums<true>(out, other); }
KERNEL(unfenced_ticket) { last_block_sums<false>(out, other); }

KERNEL(read_only) { out[threadIdx.x] = __ldg(in + 5); }

KERNEL(read_only_written) {
  int value = __ldg(out + 1); // [ldg]
  out[in[1]] = value; // [ldg write]
}

// Launches and services

KERNEL(indices) {
  atomicAdd(out, 1);
  atomicMax(out + 1, threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z);
  atomicMax(out + 2, blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z);
  out[3] = gridDim.z * blockDim.y;
}

KERNEL(arrival_order) {
  int place = atomicAdd(out + 4, 1);
  if (place < 4) out[place] = global_thread();
}

extern "C" __global__ void __launch_bounds__(64) bounded(void *, int *out, const int *, int *) {
  out[threadIdx.x] = 1;
}

KERNEL(many_registers) {
  double kept[60];
#pragma unroll
  for (int i = 0; i < 60; i++) kept[i] = in[i];
  for (int round = 0; round < in[2]; round++) {
#pragma unroll
    for (int i = 0; i < 60; i++) kept[i] += kept[(i + 1) % 60] * kept[(i + 7) % 60];
  }
  out[threadIdx.x] = kept[0] > 0;
}

KERNEL(prints) { printf("%s %.1f %d%%\n", "text", 2.5, in[3]); }

KERNEL(prints_other) {
  printf("%f %s\n", 1.0, (const char *)other); // [print]
}

KERNEL(asserts) {
  assert(in[1] == 0); // [assert]
}

KERNEL(divides) {
  out[0] = in[7] / in[0]; // [divide]
}

__device__ int descend(const int *in, int depth) {
  return depth == in[0] ? 0 : in[descend(in, depth + 2) % 8];
}
KERNEL(recurses) { out[0] = descend(in, 1); }

KERNEL(takes_stack) {
  volatile int *taken = (int *)alloca(256 * blockDim.x); // [alloca]
  taken[in[1]] = 1;
  out[threadIdx.x] = taken[in[1]];
}

struct Ladder {
  __device__ int climb(const int *in, int steps) const {
    return steps == 0 ? 0 : in[climb(in, steps - 1) + 1];
  }
};
KERNEL(climbs) { out[threadIdx.x] = Ladder().climb(in, 3 * blockDim.x * blockDim.x); }

__device__ __noinline__ bool borrows(int bytes) {
  void *volatile block = malloc(bytes);
  free(block);
  return block;
}
KERNEL(borrows_heap) {
  if (!borrows(in[1] << 14)) atomicAdd(out, 1);
}

KERNEL(huge_frame) {
  volatile int cells[100000];
  cells[in[1]] = 1;
  out[0] = cells[in[1]];
}
