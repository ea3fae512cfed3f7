// Plain pointers that lie apart in some launches, and share storage in others.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 64 };

// Where `to` is `from`, the second statement must see the first one's store.
#define TWICE(to, from) (to[i] = from[i] + 1, to[i] += from[i])

static void listed(double *to, const double *from, int length) {
#pragma omp target teams distribute parallel for map(tofrom : to[:length]) map(to : from[:length])
  for (int i = 0; i < N; i++) TWICE(to, from);
}

static void unlisted(double *to, const double (*rows)[N], int row) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) TWICE(to, rows[row]);
}

static void on_device(double *to, const double *from) {
#pragma omp target teams distribute parallel for is_device_ptr(to)
  for (int i = 0; i < N; i++) TWICE(to, from);
}

static void show(const char *what, double *data) {
#pragma omp target update from(data[:N])
  printf("%s %g\n", what, data[N - 1]);
}

int main(void) {
  double *a = calloc(2 * N, sizeof *a), *b = calloc(2 * N, sizeof *b);
  listed(a, b, N), show("new, apart", a);
  listed(a, a, N), show("new, the same", a);

#pragma omp target data map(a[:2 * N], b[:2 * N])
  {
    listed(b, a, N), show("present, apart", b);
    listed(a, a, 1), show("present, beyond the sections", a);
    unlisted(a, (double(*)[N])b, 0), show("unlisted, apart", a);
    unlisted(a + N, (double(*)[N])a, 1), show("unlisted, in one mapping", a + N);

    double *device = omp_get_mapped_ptr(a, omp_get_default_device());
    on_device(device, b), show("device, apart", a);
    on_device(device, a), show("device, the same", a);
  }
  free(a), free(b);
}
