#include <math.h>
#ifdef _OPENMP
#include <omp.h>
#define THREAD (omp_get_thread_num() + 3 * omp_get_num_threads())
#else
#define THREAD 3
#endif

enum { W = 176, M = 7 };
struct pair { int a, b; };
struct fields { int *a, *b; };

#pragma omp declare target
static inline int mix(int x, int y) { return (x + 2 * y) % 89; }
static inline long at(long i, long j, long w) { return j * w + i; }
static inline void bump(int *x, int by) { *x = (*x + by) % 101; }
static inline void pass(int *to, const int *from) {
  if (*from > 90) return;
  *to = *from + 1;
}
static inline void sweep(int *column, int last, int distance) {
  for (int i = 4; i <= last; i++) column[i] = (column[i + distance] + i) % 101;
}
#pragma acc routine vector
static inline void share(int *column, int last, int distance) {
  int top = column[4 + distance];
#ifdef _OPENACC
#pragma acc loop vector
#else
#pragma omp parallel for
#endif
  for (int i = 4; i <= last; i++) column[i] = (column[i] + top) % 101;
}
#pragma omp end declare target

static inline void fill(int *values, int count, int start) {
  for (int k = 0; k < count; k++) values[k] = (start + 7 * k) % 97;
}
static inline void digest_all(const int *values, int count) {
  for (int k = 0; k < count; k++) digest(values[k]);
}
