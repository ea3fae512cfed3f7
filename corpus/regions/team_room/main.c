// A team's memory of run-time size: in dynamic shared memory where it fits, and else on the heap.
#include <omp.h>
#include <stdio.h>

static void reverse(int n, int teams) {
  int first[n], last[n], wrong = 0;
  for (int i = 0; i < n; i++) first[i] = i;
#pragma omp target teams distribute num_teams(teams) thread_limit(40) firstprivate(first) lastprivate(last) \
    reduction(+: wrong) uses_allocators(omp_pteam_mem_alloc)
  for (int b = 0; b < teams; b++) {
    int *one = omp_alloc(n * sizeof(int), omp_pteam_mem_alloc);
    int own[n];
    int *two = omp_aligned_calloc(64, n, sizeof(int), omp_pteam_mem_alloc);
#pragma omp parallel for
    for (int i = 0; i < n; i++) one[i] = first[i] += b;
#pragma omp parallel for
    for (int i = 0; i < n; i++) own[i] = one[n - 1 - i];
    // Not in the order of a stack.
    omp_free(one, omp_pteam_mem_alloc);
    int *three = omp_alloc(n * sizeof(int), omp_pteam_mem_alloc);
#pragma omp parallel for reduction(+: wrong)
    for (int i = 0; i < n; i++) {
      three[i] = -1;
      last[i] = own[i] + two[i];
      wrong += (long)two % 64 != 0 || last[i] != n - 1 - i + b;
    }
    omp_free(two, omp_pteam_mem_alloc);
    omp_free(three, omp_pteam_mem_alloc);
  }
  printf("%d %d %d\n", wrong, last[0], first[n - 1]);
}

int main(void) {
  reverse(50, 3);
  reverse(3000, 2);
}
