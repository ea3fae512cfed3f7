/* Each way in which a program learns that a construct with nowait has ended. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { LONG = 300000 };
static int x, y, big[LONG];

static void add(int device) {
#pragma omp target map(x) nowait depend(inout : x) device(device)
  x++;
}

static void orphaned(void) {
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 3; i++) add(0);
  x -= 3;
  add(0);
#pragma omp barrier
  x--;
}

/* Each construct learns its bounds from the one that it depends on. */
static int bounds(void) {
  int n = 1, sum = 0;
#pragma omp target map(from : n) nowait depend(out : n)
  n = 5000;
#pragma omp target teams distribute parallel for map(to : n) map(big) depend(in : n)
  for (int i = 0; i < n; i++) big[i] = 1;
  n = 1;
#pragma omp target map(from : n) nowait depend(out : n)
  n = 3000;
#pragma omp target map(to : n) map(big) depend(in : n)
  {
#pragma omp parallel for
    for (int i = 0; i < n; i++) big[i]++;
#pragma omp parallel for
    for (int i = 0; i < n; i++) big[LONG - 1 - i] = big[n - 1 - i];
  }
  for (int i = 0; i < LONG; i++) sum += big[i], big[i] = 0;
  return sum;
}

int main(void) {
  if (bounds() != 14000) return 1;
  orphaned();
  add(0), add(0), add(1), add(0);
#pragma omp taskwait
  printf("%d", x);
  add(0);
#pragma omp taskwait depend(in : x)
  printf(" %d", x);
#pragma omp taskgroup
  add(1);
  printf(" %d", x);
#pragma omp parallel num_threads(2)
#pragma omp single nowait
  add(0);
  printf(" %d", x);
  add(0);
#pragma omp target map(to : x) map(from : y) depend(in : x) if (0)
  y = x;
  add(1);
#pragma omp target map(to : x) map(y) depend(in : x) device(0)
  y += x;
  printf(" %d", y);

  for (int pass = 0; pass < 2; pass++) {
#pragma omp target teams distribute parallel for map(big) nowait depend(inout : big)
    for (int i = 0; i < LONG; i += 1000) big[i] += i;
  }
#pragma omp taskwait
  printf(" %d", big[LONG - 1000]);

  /* Nothing bounds the tasks of these but the runtime. */
  for (int pass = 0; pass < 1100; pass++) {
#pragma omp target enter data map(to : y) nowait
#pragma omp target nowait map(y) depend(inout : y)
    ;
  }
#pragma omp taskwait

#ifdef TASKS
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : x)
    usleep(20000), x = 20;
    add(0);
#pragma omp task depend(inout : x)
    x *= 2;
  }
#endif
  printf(" %d\n", x);
}
