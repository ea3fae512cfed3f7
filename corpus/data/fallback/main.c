/* Regions that an if clause keeps on the host, inside a host parallel construct. */
#include <omp.h>
#include <stdio.h>

enum { N = 100 };

void fortran_regions(int offload, int *result);

static int regions(int offload) {
  int a[N] = {0}, copy = 1, own = 2, temporary = 0, sum = 0;
#pragma omp target if (offload) private(own)
  {
    own = copy++;
#pragma omp for
    for (int i = 0; i < N; i++) a[i] = own;
  }
#pragma omp target teams distribute parallel for if (target : offload) num_teams(4)
  for (int i = 0; i < N; i++) {
    temporary = i;
    a[i] += temporary;
  }
#pragma omp target map(sum) if (offload)
#pragma omp teams num_teams(2) thread_limit(4) reduction(+ : sum)
#pragma omp distribute dist_schedule(static, 1)
  for (int half = 0; half < 2; half++) {
#pragma omp parallel for reduction(+ : sum)
    for (int i = half; i < N; i += 2) sum += a[i];
  }
  int j = 0;
#pragma omp target teams distribute parallel for collapse(2) if (target : offload) reduction(+ : sum)
  for (int i = 0; i < 2; i++) {
    int sign = 2 * i - 1;
    for (j = 0; j < N; j++) sum += sign * j;
  }
#pragma omp target teams loop if (offload) reduction(+ : sum)
  for (int i = 0; i < N; i++) sum += 1;
  return sum + copy + own + temporary + j;
}

int main(void) {
  int wrong = 0;
#pragma omp parallel num_threads(2) reduction(+ : wrong)
  {
    int offload = omp_get_thread_num(), result;
    fortran_regions(offload, &result);
    wrong += (regions(offload) != 5153) + (result != 5162);
  }
  printf("%d wrong\n", wrong);
  return wrong;
}
