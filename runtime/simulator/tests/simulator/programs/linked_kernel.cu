// Device-linked with linked_function.cu, and launched by omptarget_host.cpp.
extern __device__ long total;
__device__ long weigh(long value, long weight);

extern "C" __global__ void accumulate(void *, long *data, long a, long b, long c, long d, long e,
                                      long f, long g) {
  long weight = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g;
  atomicAdd((unsigned long long *)&total, weigh(data[threadIdx.x], weight));
  __syncthreads();
  data[threadIdx.x] = total;
}
