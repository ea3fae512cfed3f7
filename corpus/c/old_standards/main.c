/* Host files under the oldest standards, and among macros and members with awkward names. */
#include <stdio.h>

#define unused 1
#define parallel 2
#define private static
#define num_threads 3
typedef struct { int n; double *p; } vec;
#pragma omp declare mapper(vec v) map(v, v.p[0:v.n])
#pragma omp declare target
int declared = 2;
#pragma omp end declare target
int plain = 3;
private int f(int restrict) { int typeof = restrict, asm = declared; return typeof * asm + plain; }
#undef parallel
#undef num_threads

int old_cxx(void);

int main(void) {
  int i, a[4], *rows[2], sum = 0, n = 0;
  double d[2] = {1, 2};
  vec vs[2];
  struct { int a; } other = {40};
  vs[0].n = vs[1].n = 1; vs[0].p = d; vs[1].p = d + 1;
  rows[0] = a; rows[1] = a + 2;
#pragma omp target data map(alloc: a) use_device_addr(a)
  {
    int *p = a;
    { int b = other.a; other.a = b + 7; }
#pragma omp target teams distribute parallel for is_device_ptr(p) num_teams(2) thread_limit(2)
    for (i = 0; i < 4; i++) p[i] = f(i);
#pragma omp target teams distribute parallel for reduction(+: sum) is_device_ptr(p)
    for (i = 0; i < 4; i++) sum += p[i];
  }
#pragma omp target enter data map(iterator(k = 0:2), to: rows[k][0:2])
#pragma omp target parallel map(vs, n) num_threads(2)
  {
#pragma omp scope reduction(+: n)
    n += 1;
#pragma omp masked filter(1)
    vs[1].p[0] += 5;
  }
  printf("%d %g %d %d\n%d\n", sum, d[1], n, other.a, old_cxx());
  return 0;
}
