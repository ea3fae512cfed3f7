/* Storage that a region reaches under two names, where a shortcut for one would miss the other. */
#include <stdint.h>
#include <stdio.h>

static double *saved;
int level = 1;

static void stash(double *p) { saved = p; }

static void sent_scalars(int *unrelated, int *to_level) {
  int x = 1, y = 2, read = 0, written = 0, present = 0;
  int *p = &x, *q = &y;
#pragma omp target map(to: x) map(from: read)
  read = x + *p;
#pragma omp target map(y) map(from: written)
  {
    int before = y;
    *q = 5;
    written = 10 * before + y;
  }
#pragma omp target data map(level)
#pragma omp target map(to: level) map(unrelated[0:1]) map(from: present)
  {
    unrelated[0] = level;
    *to_level += 6;
    present = level;
  }
  printf("scalars %d %d %d %d %d %d\n", read, written, y, present, level, unrelated[0]);
}

static void implicit_array(void) {
  int a[4] = {1, 2, 3, 4}, sum = 0;
  int *last = a + 3;
#pragma omp target map(sum)
  {
    *last = 40;
    sum = a[0] + a[3];
  }
  printf("array %d %d\n", sum, a[3]);
}

static int rounded(int *restrict a) {
  int r = 0, *b = (int *)(((uintptr_t)a + 3) & ~(uintptr_t)3);
#pragma omp target map(a[0:4]) map(from: r)
  {
    int old = a[0];
    b[0] = 7;
    r = old + a[0];
  }
  return r;
}

static double stashed(double *restrict a) {
  double r = 0;
  stash(a);
  double *q = saved;
#pragma omp target map(a[0:4]) map(from: r)
  {
    double old = a[1];
    q[1] = 7;
    r = old + a[1];
  }
  return r;
}

static int through_integer(int *a) {
  int r = 0;
#pragma omp target data map(a[0:4])
  {
    uintptr_t address;
#pragma omp target map(from: address)
    address = (uintptr_t)a;
#pragma omp target map(from: r)
    {
      int old = a[2];
      ((int *)address)[2] = 9;
      r = old + a[2];
    }
  }
  return r;
}

/* `t` and `count` are in no clause. Each iteration sets them before it reads them. */
static void temporaries(void) {
  int rows[8][40], found[8], t = 0, count = 0, sum = 0;
#pragma omp target teams distribute map(from: rows, found)
  for (int j = 0; j < 8; j++) {
    count = 0;
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
      if (i % 2) t = i + j; else t = i - j;
      rows[j][i] = t;
      if (t > 20) {
#pragma omp atomic
        count++;
      }
    }
    found[j] = count;
  }
  for (int j = 0; j < 8; j++) sum += found[j] + rows[j][7] * rows[j][38];
  printf("temporaries %d\n", sum);
}

int main(void) {
  int ints[4] = {1, 1, 1, 1}, unrelated = 0;
  double reals[4] = {1, 1, 1, 1};
  sent_scalars(&unrelated, &level);
  implicit_array();
  printf("restrict %d %g\n", rounded(ints), stashed(reals));
  printf("integer %d\n", through_integer(ints));
  temporaries();
}
