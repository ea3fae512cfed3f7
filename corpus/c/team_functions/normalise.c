#include <math.h>

double norm2(const double *v, int n);

#pragma omp declare target
static void scale(double *v, int n, const double *by) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) v[i] *= *by;
}

void normalise(double *v, int n) {
  double by = 1 / sqrt(norm2(v, n));
  scale(v, n, &by);
}
#pragma omp end declare target
