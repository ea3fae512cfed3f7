/* rex supplies this where the CUDA toolkit has no cuBLAS. It declares the routines that the simulator
 * has, with the names and values of NVIDIA's library, so a program runs with either. */
#ifndef REX_CUBLAS_API_H
#define REX_CUBLAS_API_H

#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdint.h>

#ifdef __cplusplus
#include <cuda_fp16.h>
extern "C" {
#else
/* Any other routine would be linked without its `_v2`, as one that has other parameters. */
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#endif

typedef struct cublasContext *cublasHandle_t;
typedef cudaDataType cublasDataType_t;

typedef enum {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;

typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum { CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 } cublasGemmAlgo_t;

typedef enum {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;

typedef enum {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC = 65,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69,
  CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_64F_PEDANTIC = 71,
  CUBLAS_COMPUTE_32I = 72,
  CUBLAS_COMPUTE_32I_PEDANTIC = 73,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

cublasStatus_t cublasCreate_v2(cublasHandle_t *);
cublasStatus_t cublasDestroy_v2(cublasHandle_t);
cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int *);
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t, void *, size_t);
const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);

#define REX_SETTING(name, T)                         \
  cublasStatus_t cublasSet##name(cublasHandle_t, T); \
  cublasStatus_t cublasGet##name(cublasHandle_t, T *);

REX_SETTING(Stream_v2, cudaStream_t)
REX_SETTING(PointerMode_v2, cublasPointerMode_t)
REX_SETTING(MathMode, cublasMath_t)
REX_SETTING(AtomicsMode, cublasAtomicsMode_t)

#define REX_COPIES(way)                                                                      \
  cublasStatus_t cublas##way##Vector(int, int, const void *, int, void *, int);              \
  cublasStatus_t cublas##way##Matrix(int, int, int, const void *, int, void *, int);         \
  cublasStatus_t cublas##way##VectorAsync(int, int, const void *, int, void *, int,          \
                                          cudaStream_t);                                     \
  cublasStatus_t cublas##way##MatrixAsync(int, int, int, const void *, int, void *, int,     \
                                          cudaStream_t);

REX_COPIES(Set)
REX_COPIES(Get)

#define REX_GEMM cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int
#define REX_GEMV cublasHandle_t, cublasOperation_t, int, int

/* `single` ends the name of the form that has no batch. */
#define REX_PRODUCTS(name, single, start, T)                                                       \
  cublasStatus_t name##single(start, const T *, const T *, int, const T *, int, const T *, T *,    \
                              int);                                                                \
  cublasStatus_t name##Batched(start, const T *, const T *const[], int, const T *const[], int,     \
                               const T *, T *const[], int, int);                                   \
  cublasStatus_t name##StridedBatched(start, const T *, const T *, int, long long, const T *, int, \
                                      long long, const T *, T *, int, long long, int);
#define REX_ROUTINES(letter, T)                         \
  REX_PRODUCTS(cublas##letter##gemm, _v2, REX_GEMM, T)  \
  REX_PRODUCTS(cublas##letter##gemv, _v2, REX_GEMV, T)  \
  cublasStatus_t cublas##letter##axpy_v2(cublasHandle_t, int, const T *, const T *, int, T *, int);
#define REX_DOT(name, T) \
  cublasStatus_t cublas##name##_v2(cublasHandle_t, int, const T *, int, const T *, int, T *);

REX_ROUTINES(S, float)
REX_ROUTINES(D, double)
REX_ROUTINES(C, cuComplex)
REX_ROUTINES(Z, cuDoubleComplex)
REX_PRODUCTS(cublasCgemm3m, , REX_GEMM, cuComplex)
#ifdef __cplusplus
REX_PRODUCTS(cublasHgemm, , REX_GEMM, __half)
#endif
cublasStatus_t cublasZgemm3m(REX_GEMM, const cuDoubleComplex *, const cuDoubleComplex *, int,
                             const cuDoubleComplex *, int, const cuDoubleComplex *,
                             cuDoubleComplex *, int);
REX_DOT(Sdot, float)
REX_DOT(Ddot, double)
REX_DOT(Cdotu, cuComplex)
REX_DOT(Cdotc, cuComplex)
REX_DOT(Zdotu, cuDoubleComplex)
REX_DOT(Zdotc, cuDoubleComplex)

#define REX_IN const void *, cudaDataType, int
#define REX_OUT void *, cudaDataType, int

cublasStatus_t cublasSgemmEx(REX_GEMM, const float *, REX_IN, REX_IN, const float *, REX_OUT);
cublasStatus_t cublasCgemmEx(REX_GEMM, const cuComplex *, REX_IN, REX_IN, const cuComplex *, REX_OUT);
cublasStatus_t cublasGemmEx(REX_GEMM, const void *, REX_IN, REX_IN, const void *, REX_OUT,
                            cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmBatchedEx(REX_GEMM, const void *, const void *const[], cudaDataType, int,
                                   const void *const[], cudaDataType, int, const void *,
                                   void *const[], cudaDataType, int, int, cublasComputeType_t,
                                   cublasGemmAlgo_t);
cublasStatus_t cublasGemmStridedBatchedEx(REX_GEMM, const void *, REX_IN, long long, REX_IN,
                                          long long, const void *, REX_OUT, long long, int,
                                          cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasAxpyEx(cublasHandle_t, int, const void *, cudaDataType, REX_IN, REX_OUT,
                            cudaDataType);
cublasStatus_t cublasDotEx(cublasHandle_t, int, REX_IN, REX_IN, void *, cudaDataType, cudaDataType);
cublasStatus_t cublasDotcEx(cublasHandle_t, int, REX_IN, REX_IN, void *, cudaDataType, cudaDataType);

#ifdef __cplusplus
}
#endif

#endif
