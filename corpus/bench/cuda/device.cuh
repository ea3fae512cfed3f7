// Arrays on the device, and the checking of CUDA's calls.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "../c/harness.h"

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

inline unsigned blocks(int items, int per_block) { return (items + per_block - 1) / per_block; }

// As many blocks as the device runs at once.
template <class Kernel> int resident_blocks(Kernel kernel, int threads) {
  int processors, each;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, 0));
  return processors * each;
}

// Takes over an array from malloc, and gives it a twin on the device.
template <class T> struct Array {
  T *host, *device = nullptr;
  long count;

  Array(T *values, long count) : host(values), count(count) {}
  explicit Array(long count) : Array(static_cast<T *>(allocate(count, sizeof(T))), count) {}
  Array(const Array &) = delete;
  ~Array() { free(host); }

  void reserve() { check(cudaMalloc(&device, count * sizeof(T))); }
  void release() { check(cudaFree(device)); }
  void upload() {
    reserve();
    check(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
  }
  void download() {
    check(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
    release();
  }
};
