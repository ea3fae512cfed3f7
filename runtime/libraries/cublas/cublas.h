/* cuBLAS's legacy interface. See cublas_api.h. */
#ifndef CUBLAS_H_
#define CUBLAS_H_

#include <cuda_runtime.h>

#include "cublas_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef cublasStatus_t cublasStatus;

cublasStatus cublasInit(void);
cublasStatus cublasShutdown(void);
cublasStatus cublasGetError(void);
cublasStatus cublasAlloc(int, int, void **);
cublasStatus cublasFree(void *);
cublasStatus cublasSetKernelStream(cudaStream_t);

#define REX_LEGACY(letter, T)                                                                       \
  void cublas##letter##gemm(char, char, int, int, int, T, const T *, int, const T *, int, T, T *,   \
                            int);                                                                   \
  void cublas##letter##gemv(char, int, int, T, const T *, int, const T *, int, T, T *, int);        \
  void cublas##letter##axpy(int, T, const T *, int, T *, int);
#define REX_LEGACY_DOT(name, T) T cublas##name(int, const T *, int, const T *, int);

REX_LEGACY(S, float)
REX_LEGACY(D, double)
REX_LEGACY(C, cuComplex)
REX_LEGACY(Z, cuDoubleComplex)
REX_LEGACY_DOT(Sdot, float)
REX_LEGACY_DOT(Ddot, double)
REX_LEGACY_DOT(Cdotu, cuComplex)
REX_LEGACY_DOT(Cdotc, cuComplex)
REX_LEGACY_DOT(Zdotu, cuDoubleComplex)
REX_LEGACY_DOT(Zdotc, cuDoubleComplex)

#ifdef __cplusplus
}
#endif

#endif
