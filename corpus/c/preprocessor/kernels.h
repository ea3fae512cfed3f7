#ifndef KERNELS_H
#define KERNELS_H

#define PRAGMA(text) _Pragma(#text)
#define OFFLOAD(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#define EACH(i, n) for (int i = 0; i < (n); i++)

static inline void fill(double *a, int n) {
    OFFLOAD(map(from: a[0:n]))
    EACH(i, n) a[i] = i;
}

#endif
