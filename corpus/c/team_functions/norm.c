#pragma omp declare target
double norm2(const double *v, int n) {
  double s = 0;
#pragma omp parallel for reduction(+: s)
  for (int i = 0; i < n; i++) s += v[i] * v[i];
  return s;
}

int twice(int x) { return 2 * x; }
#pragma omp end declare target
