// Functions that a team's sequential code calls, and whose parallel regions use its threads.
#include <math.h>
#include <stdio.h>

double norm2(const double *, int);
void normalise(double *v, int n);
int twice(int x);

struct span {
  double *first;
  int count;
};

static void shift(struct span row, double by) {
  double edge[2] = {row.first[0], row.first[row.count - 1]}, t;
  if (by == 0) return;
  by += edge[0];
  row.count--;
#pragma omp parallel for
  for (int i = 0; i < row.count; i++) {
    t = row.first[i] + by;
    row.first[i] = t + edge[i % 2];
  }
}

static double *largest(int n, int m, double a[n][m]) {
  double sums[n];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    sums[i] = 0;
    for (int j = 0; j < m; j++) sums[i] += a[i][j];
  }
  int best = 0;
  for (int i = 0; i < n; i++) {
    if (sums[i] < 0) return NULL;
    if (sums[i] > sums[best]) best = i;
  }
  return a[best];
}

enum { ROWS = 3, N = 70 };

int main(void) {
  double a[ROWS][N], out[ROWS], s = 0;
  for (int b = 0; b < ROWS; b++)
    for (int i = 0; i < N; i++) a[b][i] = (b + i) % 7;

#pragma omp target teams distribute map(from: out)
  for (int b = 0; b < ROWS; b++) {
    double local[8];
    int calls = 0;
    for (int i = 0; i < 8; i++) local[i] = twice(b + i);
    const double own = norm2(local, 8);
    struct span row = {a[b], N};
    shift(row, calls++ + b);
    out[b] = own + floor(sqrt(norm2(a[b], N))) + calls;
    for (int pass = 1; pass < 3; pass++)
      if (norm2(a[b], pass) > 4 || norm2(a[b], 9) > 1000) out[b] += norm2(a[b], twice(pass));
  }
  printf("%.1f %.1f %.1f\n", out[0], out[1], out[2]);

#pragma omp target map(tofrom: s)
  s = largest(ROWS, N, a)[1] + *largest(2, N, a);
  printf("%.1f\n", s);

#pragma omp target teams loop
  for (int b = 0; b < ROWS; b++) normalise(a[b], N);

  // Each thread runs the function by itself here.
#pragma omp target teams distribute parallel for map(from: out)
  for (int b = 0; b < ROWS; b++) out[b] = norm2(a[b], N);
  printf("%.4f %.4f %.4f\n", out[0], out[2], a[1][5]);
}
