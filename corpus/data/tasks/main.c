/* Deferred constructs, their order with host tasks, and launches from several threads. */
#include <omp.h>
#include <stdio.h>

enum { N = 16, THREADS = 4 };

void fortran_chain(int *result);

/* The host task waits for the encountering thread, so a construct that blocked would deadlock. */
static int deferred(void) {
  int a[N], step[2] = {1, 2}, scale = 0, released = 0, sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : a) shared(a, scale, released)
    {
      for (int seen = 0; !seen;) {
#pragma omp atomic read seq_cst
        seen = released;
      }
      for (int i = 0; i < N; i++) a[i] = i;
      scale = 10;
    }
#pragma omp target enter data map(to : a) depend(inout : a) nowait
#pragma omp target teams distribute parallel for firstprivate(step) map(to : scale) \
    depend(inout : a) nowait
    for (int i = 0; i < N; i++) a[i] = a[i] * scale + step[1];
#pragma omp target exit data map(from : a) depend(inout : a) nowait
#pragma omp task depend(in : a) shared(a, sum)
    for (int i = 0; i < N; i++) sum += a[i];
    step[1] = 1000;
#pragma omp atomic write seq_cst
    released = 1;
  }
  return sum;
}

static int threads(void) {
  int shared[N], total = 0;
  for (int i = 0; i < N; i++) shared[i] = i;
#pragma omp parallel for num_threads(THREADS) reduction(+ : total)
  for (int t = 0; t < 4 * THREADS; t++) {
    int part = 0;
#pragma omp target teams distribute parallel for map(to : shared) reduction(+ : part)
    for (int i = 0; i < N; i++) part += t * shared[i];
    total += part;
  }
  return total;
}

int main(void) {
  int results[3] = {deferred(), threads()};
  fortran_chain(&results[2]);
  printf("%d %d %d\n", results[0], results[1], results[2]);
  return !(results[0] == 1232 && results[1] == 14400 && results[2] == 492);
}
