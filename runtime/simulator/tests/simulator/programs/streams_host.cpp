// usage: streams_host CUBIN CASE [waits]
//
// Each case uses streams, and prints what it sees. With `waits`, a case that lacks a wait has it.
// Tests find lines by the labels in comments.
#include <cuda.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <initializer_list>

#define CHECK(call)                                                                                \
  if (CUresult status = call) {                                                                    \
    fprintf(stderr, "%s gave %d\n", #call, status);                                                \
    exit(1);                                                                                       \
  }

const int COUNT = 4096, BYTES = COUNT * sizeof(int);
static char image[1 << 22];
static bool waits;
static CUmodule module;
static CUfunction kernel;
static CUstream one, two, blocking;
static CUevent event;
// Those on the device start as zeros, and those on the host as sevens.
static CUdeviceptr a, b;
static int *pinned, *pageable;

static void wait_for(CUstream stream) {
  if (waits) CHECK(cuStreamSynchronize(stream));
}

// Makes the first four elements of `to` one more than those of `from`.
static void increment(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
  void *parameters[] = {&to, &to, &from, &from};
  CHECK(cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, stream, parameters, nullptr)); // [launch]
}

static void show(int value) { printf("%d ", value); }

static void show(CUdeviceptr address, CUstream stream) {
  int value;
  CHECK(cuMemcpyDtoHAsync(&value, address, sizeof value, stream));
  CHECK(cuStreamSynchronize(stream));
  show(value);
}

static void show_waits() {
  static int before;
  int now = ((int64_t(*)(const char *))dlsym(RTLD_DEFAULT, "rex_sim_counter"))("waits");
  show(now - before);
  before = now;
}

static void read_early(int *host, int count) {
  CHECK(cuMemcpyDtoHAsync(host, a, count * sizeof(int), one)); // [download]
  wait_for(one);
  show(host[count / 2]); // [early read]
  CHECK(cuStreamSynchronize(one));
}

static void change_source(int *host, int index) {
  CHECK(cuMemcpyHtoDAsync(a, host, (index + 2048 * (index > 0) + 1) * sizeof(int), one)); // [upload]
  show(host[index]);
  wait_for(one);
  host[index] = 9; // [early write]
  show(a + index * sizeof(int), one);
}

static void read_pinned() { read_early(pinned + 5, 2); }
static void read_pageable() { read_early(pageable, COUNT); }
static void read_scalar() { read_early(pageable, 1); }
static void change_pinned() { change_source(pinned, 1500); }
static void change_pinned_scalar() { change_source(pinned, 0); }
static void change_pageable() { change_source(pageable, 1500); }

static void read_stack() {
  int local[COUNT];
  read_early(local, COUNT);
}

static void change_registered() {
  CUdeviceptr same;
  CHECK(cuMemHostRegister(pageable, BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
  CHECK(cuMemHostGetDevicePointer(&same, pageable + 1, 0));
  if (same != (CUdeviceptr)(pageable + 1) || !cuMemHostRegister(pageable + 9, 4, 0)) exit(1);
  change_source(pageable, 1500);
  CHECK(cuMemHostUnregister(pageable));
  if (!cuMemHostUnregister(pageable) || !cuMemHostGetDevicePointer(&same, pageable, 0)) exit(1);
}

static void change_destination() {
  CHECK(cuMemcpyDtoHAsync(pageable, a, 4, one));
  wait_for(one);
  pageable[0] = 9;
  CHECK(cuStreamSynchronize(one));
  show(pageable[0]);
}

// Parts of one page are in use by a copy each way, and by the host.
static void neighbours() {
  CHECK(cuMemcpyDtoHAsync(pinned, a, 4, one));
  CHECK(cuMemcpyHtoDAsync(b, pinned + 1, 4, two));
  show(++pinned[2]);
  show(b, two);
  wait_for(one);
  show(pinned[0]);
}

static void round_trip(int *host, CUstream second) {
  increment(a, a, one);
  CHECK(cuMemcpyDtoHAsync(host, a, BYTES, one));
  wait_for(one);
  CHECK(cuMemcpyHtoDAsync(b, host, BYTES, second));
  show(b, second);
}

static void pinned_round_trip() { round_trip(pinned, one); }
static void pageable_round_trip() { round_trip(pageable, one); }
static void crossed_round_trip() { round_trip(pageable, two); }

static void other_stream() {
  increment(a, a, one);
  CHECK(cuEventRecord(event, one));
  increment(a, a, one);
  if (waits) CHECK(cuStreamWaitEvent(two, event, 0));
  increment(b, a, two);
  show(b, two);
  CHECK(cuCtxSynchronize());
}

// The host waits for the streams in the order that gives the right result.
static void lucky_order() {
  increment(a, a, one);
  CHECK(cuMemcpyHtoDAsync(a + 16, pageable, 4, two));
  CHECK(cuEventRecord(event, one));
  if (waits) CHECK(cuStreamWaitEvent(blocking, event, 0));
  CHECK(cuMemcpyDtoDAsync(b, a + 12, 4, nullptr)); // [unordered copy]
  for (CUstream stream : {one, two, blocking}) CHECK(cuStreamSynchronize(stream));
  show(b, nullptr);
}

static void lucky_free() {
  increment(b, a, one);
  CHECK(cuMemFreeAsync(a, waits ? one : two));
  show(b, one);
  CHECK(cuCtxSynchronize());
}

static void context() {
  increment(a, a, one);
  wait_for(one);
  increment(b, a, two);
  CHECK(cuStreamDestroy(two));
  CHECK(cuCtxSynchronize());
  show(a, blocking);
  show(b, blocking);
}

static void legacy() {
  increment(a, a, nullptr);
  show(a, one);
  show(a, blocking);
  increment(a, a, CU_STREAM_PER_THREAD);
  show(a, blocking);
  show(a, nullptr);
  // The call returns once the source is staged.
  CHECK(cuMemcpyHtoD(a, pageable, 4));
  show(a, one);
  show(a, nullptr);
}

static void counted() {
  CHECK(cuCtxSynchronize());
  show_waits();
  for (int i = 0; i < 3000; i++) increment(a, a, one);
  CHECK(cuMemsetD32(b, 5, 1));
  CHECK(cuMemcpyDtoD(b + 4, b, 4));
  show_waits();
  show(a, one);
  CHECK(cuStreamSynchronize(one));
  show_waits();
  CHECK(cuMemcpyDtoH(pageable, b + 4, 4));
  CHECK(cuMemcpyHtoD(b, pinned, 4));
  show(pageable[0]);
  show_waits();
}

static void polled() {
  int queries = 1;
  increment(a, a, one);
  while (cuStreamQuery(one) == CUDA_ERROR_NOT_READY) queries++;
  show(queries);
  increment(a, a, one);
  CHECK(cuEventRecord(event, one));
  for (queries = 1; cuEventQuery(event) == CUDA_ERROR_NOT_READY; queries++) increment(b, b, two);
  show(queries);
  show(a, two);
}

// The host makes no call while it waits for the function.
static void host_function() {
  static sem_t done;
  sem_init(&done, 0, 0);
  increment(a, a, one);
  CHECK(cuMemcpyDtoHAsync(pinned, a, 4, one));
  auto function = [](void *) {
    pinned[0] += cuCtxSynchronize();
    sem_post(&done);
  };
  CHECK(cuLaunchHostFunc(one, function, nullptr));
  CHECK(cuMemcpyHtoDAsync(b, pinned, 4, one));
  sem_wait(&done);
  show(b, one);
}

static void mapped() {
  increment((CUdeviceptr)pinned, a, one);
  show(pinned[0]);
  while (*(volatile int *)pinned == 7) {}
  show(pinned[0]);
}

static void free_for_kernel() {
  increment(b, a, one);
  wait_for(one);
  CHECK(cuMemFree(a)); // [free]
  show(b, one);
}

static void free_for_copy() {
  CHECK(cuMemcpyHtoDAsync(a, pinned, 4, one)); // [needy copy]
  wait_for(one);
  CHECK(cuMemFreeHost(pinned)); // [free host]
  show(a, one);
}

static void free_in_stream() {
  increment(b, a, one);
  CHECK(cuMemFreeAsync(a, waits ? one : two)); // [free async]
  CHECK(cuCtxSynchronize());
  show(b, one);
}

static void unload() {
  increment(b, a, one);
  wait_for(one);
  CHECK(cuModuleUnload(module)); // [unload]
}

static void exit_early() {
  increment(b, a + BYTES - (waits ? 16 : 12), one);
  wait_for(one);
}

// Boxes of 2 by 2 by 2, in arrays of 4 by 4 by 4 on the host and of 8 by 3 by 2 on the device.
static void boxes() {
  for (int i = 0; i < 64; i++) pageable[i] = i;
  CUDA_MEMCPY3D box = {};
  box.srcMemoryType = CU_MEMORYTYPE_HOST, box.srcHost = pageable;
  box.srcXInBytes = 4, box.srcY = 2, box.srcZ = 1, box.srcPitch = 16, box.srcHeight = 4;
  box.dstMemoryType = CU_MEMORYTYPE_UNIFIED, box.dstDevice = a;
  box.dstXInBytes = 8, box.dstY = 1, box.dstPitch = 32, box.dstHeight = 3;
  box.WidthInBytes = 8, box.Height = 2, box.Depth = 2;
  CHECK(cuMemcpy3DAsync(&box, one));
  CUDA_MEMCPY2D column = {};
  column.srcMemoryType = CU_MEMORYTYPE_DEVICE, column.srcDevice = a;
  column.srcXInBytes = 12, column.srcY = 1, column.srcPitch = 32;
  column.dstMemoryType = CU_MEMORYTYPE_HOST, column.dstHost = pinned, column.dstPitch = 8;
  column.WidthInBytes = 4, column.Height = 5;
  CHECK(cuMemcpy2DAsync(&column, one));
  show(pinned[1]);
  CHECK(cuStreamSynchronize(one));
  for (int i = 0; i < 10; i += 2) show(pinned[i]);
  column.dstPitch = 2;
  show(cuMemcpy2D(&column));
}

int main(int count, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  if (!file || !fread(image, 1, sizeof image, file)) return 1;
  waits = count > 3;
  CUcontext primary;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuCtxSetCurrent(primary));
  CHECK(cuModuleLoadData(&module, image));
  CHECK(cuModuleGetFunction(&kernel, module, "copy"));
  for (auto *stream : {&one, &two}) CHECK(cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&blocking, 0));
  CHECK(cuEventCreate(&event, 0));
  for (auto *address : {&a, &b}) {
    CHECK(cuMemAlloc(address, BYTES));
    CHECK(cuMemsetD32(*address, 0, COUNT));
  }
  CHECK(cuStreamSynchronize(nullptr));
  CHECK(cuMemHostAlloc((void **)&pinned, BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
  pageable = (int *)malloc(BYTES);
  for (int i = 0; i < COUNT; i++) pinned[i] = pageable[i] = 7;

#define CASE(name) if (!strcmp(argv[2], #name)) return name(), 0;
  CASE(read_pinned) CASE(read_pageable) CASE(read_scalar) CASE(read_stack) CASE(neighbours)
  CASE(change_pinned) CASE(change_pinned_scalar) CASE(change_pageable) CASE(change_registered)
  CASE(change_destination) CASE(pinned_round_trip) CASE(pageable_round_trip)
  CASE(crossed_round_trip) CASE(other_stream) CASE(context) CASE(legacy) CASE(counted) CASE(polled)
  CASE(host_function) CASE(mapped) CASE(free_for_kernel) CASE(free_for_copy) CASE(free_in_stream)
  CASE(unload) CASE(exit_early) CASE(boxes) CASE(lucky_order) CASE(lucky_free)
  return 2;
}
