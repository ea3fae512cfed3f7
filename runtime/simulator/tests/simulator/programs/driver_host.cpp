// usage: driver_host CUBIN KERNEL GRID BLOCK OTHER
//
// Launches KERNEL(nullptr, out, in, other) and prints the first four elements of out. The array
// out holds 1000 zeros, and in holds 0 to 999. OTHER chooses what the last pointer refers to.
// With NO_KEYS set, it leaves the simulator no protection key, as on an older processor.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(call)                                                                                \
  if (CUresult status = call) {                                                                    \
    fprintf(stderr, "%s gave %d\n", #call, status);                                                \
    exit(1);                                                                                       \
  }

static char image[1 << 22];
static int values[1000];

static void use(int device) {
  CUcontext context;
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
}

static CUdeviceptr allocate() {
  CUdeviceptr address;
  CHECK(cuMemAlloc(&address, sizeof values));
  return address;
}

int main(int, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  if (!file || !fread(image, 1, sizeof image, file)) return 1;
  unsigned grid[3] = {1, 1, 1}, block[3] = {1, 1, 1};
  sscanf(argv[3], "%u,%u,%u", grid, grid + 1, grid + 2);
  sscanf(argv[4], "%u,%u,%u", block, block + 1, block + 2);
  auto wants = [&](const char *what) { return !strcmp(argv[5], what); };

  while (getenv("NO_KEYS") && pkey_alloc(0, 0) >= 0) {}
  CHECK(cuInit(0));
  use(wants("peer"));
  CUdeviceptr hidden = 0, other = allocate();
  use(0);
  CUdeviceptr out = allocate(), in = allocate();
  CHECK(cuMemsetD8(out, 0, sizeof values));
  for (int i = 0; i < 1000; i++) values[i] = i;
  CHECK(cuMemcpyHtoD(in, values, sizeof values + wants("long-copy")));
  if (wants("copied")) CHECK(cuMemcpyHtoD(other, values, sizeof values));
  if (wants("freed")) CHECK(cuMemFree(other));
  if (wants("host")) other = (CUdeviceptr)values;
  if (wants("touched")) return *(volatile int *)other;

  CUmodule module;
  CUfunction kernel;
  CHECK(cuModuleLoadData(&module, image));
  CHECK(cuModuleGetFunction(&kernel, module, argv[2]));
  void *parameters[] = {&hidden, &out, &in, &other};
  CHECK(cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr,
                       parameters, nullptr));
  CHECK(cuMemcpyDtoH(values, out, 4 * sizeof(int)));
  if (wants("touched-later")) return *(volatile int *)in;
  printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
}
