/* The CUDA runtime and cuBLAS beside OpenMP. An argument names a fault to commit. */
#include <complex.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

#define CHECK(holds) ((holds) || printf("wrong at line %d\n", __LINE__))
#define OK(call) CHECK((call) == 0)

int cublasDtrsm_v2(void);

enum { M = 3, N = 4, K = 5, LD = 7, SIZE = LD * LD };
static const char *fault = "";
static cublasHandle_t handle;

static int is(const char *name) { return !strcmp(fault, name); }

static void *on_device(const void *data, size_t bytes) {
  void *copy;
  OK(cudaMalloc(&copy, bytes));
  OK(cudaMemcpy(copy, data, bytes, cudaMemcpyHostToDevice));
  return copy;
}

/* The default stream is ordered with the constructs, so nothing waits. */
static void between_kernels(void) {
  double a[SIZE], b[SIZE], c[SIZE], two = 2, one = 1, sum = 0, expected = 0;
#pragma omp target data map(alloc : a, b, c)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < SIZE; i++) a[i] = i, b[i] = 1 - i, c[i] = 1;
    const double *first = a;
#pragma omp target data use_device_addr(a, b, c)
    OK(cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, M, N, K, &two, is("host") ? first : a, LD, b,
                   is("overrun") ? 3 * LD : LD, &one, c, LD));
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
    for (int i = 0; i < SIZE; i++) sum += c[i];
  }
  for (int i = 0; i < M * N * K; i++)
    expected += 2 * (i % K + LD * (i / K % M)) * (1 - (i % K + LD * (i / K / M)));
  CHECK(sum == expected + SIZE);
}

static void in_a_stream(void) {
  double x[4] = {1, 2, 3, 4}, scalars[2] = {10, 0}, dot;
  double *dx = on_device(x, sizeof x), *dy = on_device(x, sizeof x), *ds = on_device(scalars, 16);
  cudaStream_t stream;
  cudaEvent_t start, end;
  float milliseconds = -1;
  OK(cudaStreamCreate(&stream) || cudaEventCreate(&start) || cudaEventCreate(&end));
  OK(cublasSetStream(handle, stream) || cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  OK(cudaEventRecord(start, stream));
  OK(cublasDaxpy(handle, 4, ds, dx, -1, dy, 1));
  OK(cublasDdot(handle, 2, dx, 2, dy, 1, ds + 1));
  OK(cudaEventRecord(end, stream));
  if (!is("stream")) OK(cudaEventSynchronize(end) || cudaEventElapsedTime(&milliseconds, start, end));
#pragma omp target is_device_ptr(ds) map(from : dot)
  dot = ds[1];
  OK(cudaStreamSynchronize(stream));
  CHECK(dot == 41 + 3 * 32 && milliseconds >= 0);
  OK(cublasSetStream(handle, 0) || cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  OK(cudaStreamDestroy(stream) || cudaFree(dx) || cudaFree(dy) || cudaFree(ds));
}

static void other_types(void) {
  double complex z[4] = {1 + I, 2, 3 * I, 4 - I}, y[2], dot, i = I, zero = 0;
  void *dz = on_device(z, sizeof z), *dy = on_device(z, sizeof y);
  OK(cublasZgemv(handle, CUBLAS_OP_C, 2, 2, (void *)&i, dz, 2, dz, 1, (void *)&zero, dy, 1));
  OK(cublasGetVector(2, sizeof *y, dy, 1, y, 1));
  CHECK(y[0] == 6 * I && y[1] == I * (-3 * I * (1 + I) + 2 * (4 + I)));
  OK(cublasZdotc(handle, 4, dz, 1, dz, 1, (void *)&dot));
  CHECK(dot == 32);

  float f[8] = {1, 2, 3, 4, 5, 6, 7, 8}, g[2], one = 1, none = 0;
  float *df = on_device(f, sizeof f), *dg = on_device(f, sizeof g);
  const float *lists[] = {df + 4, df, df, df + 2, dg, dg + 1};
  void **dl = on_device(lists, sizeof lists);
  OK(cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 2, &one, (void *)dl, 1,
                        (void *)(dl + 2), 2, &none, (void *)(dl + 4), 1, 2));
  OK(cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_T, 1, 1, 1, &one, df, 1, 3, df + 1, 1,
                               0, &one, dg, 1, 1, 2));
  OK(cudaMemcpy(g, dg, sizeof g, cudaMemcpyDefault));
  CHECK(g[0] == 17 + 2 && g[1] == 11 + 8);

  unsigned short halves[2] = {0x3e00, 0xc000}; /* 1.5 and -2 */
  void *dh = on_device(halves, sizeof halves);
  OK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 2, &one, dh, CUDA_R_16F, 1, dh, CUDA_R_16F,
                  2, &none, dg, CUDA_R_32F, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  OK(cudaMemcpy2D(g, 4, dg, 4, 4, 1, cudaMemcpyDeviceToHost));
  CHECK(g[0] == 6.25f);
  if (is("status"))
    CHECK(cublasSgemm(handle, 0, 0, 2, 1, 1, &one, df, 1, df, 1, &one, dg, 2) == CUBLAS_STATUS_INVALID_VALUE);
}

static void device_and_memory(void) {
  int count, *pinned, *managed;
  struct cudaDeviceProp properties;
  struct cudaPointerAttributes attributes;
  OK(cudaGetDeviceCount(&count) || cudaGetDeviceProperties(&properties, 0));
  CHECK(properties.warpSize == 32 && properties.multiProcessorCount > 1 && properties.major >= 7);
  CHECK(cudaSetDevice(count) == cudaErrorInvalidDevice);
  CHECK(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidDevice"));
  OK(cudaGetLastError() || cudaMallocHost((void **)&pinned, 8));
  OK(cudaMallocManaged((void **)&managed, 8, cudaMemAttachGlobal) || cudaMemset(managed, 1, 8));
#pragma omp target is_device_ptr(managed)
  managed[1] += 1;
  OK(cudaMemcpyAsync(pinned, managed, 8, cudaMemcpyDefault, 0) || cudaDeviceSynchronize());
  OK(cudaPointerGetAttributes(&attributes, pinned));
  CHECK(pinned[1] == 0x01010102 && attributes.type == cudaMemoryTypeHost);
  OK(cudaFreeHost(pinned) || cudaFree(managed));
}

int main(int count, char **arguments) {
  if (count > 1) fault = arguments[1];
  OK(cublasCreate(&handle));
  if (is("absent")) cublasDtrsm_v2();
  between_kernels();
  in_a_stream();
  other_types();
  device_and_memory();
  OK(cublasDestroy(handle));
  puts("ok");
}
