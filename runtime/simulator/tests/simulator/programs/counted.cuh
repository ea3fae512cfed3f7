// Like those of rex's headers, these functions have no line in the CUDA file.
__device__ __attribute__((noinline)) void store(int *place) { *place = 1; }

#ifdef __NVCC__
__device__ void store_inline(int *place) { *place = 1; }
#else
#define store_inline store
#endif
