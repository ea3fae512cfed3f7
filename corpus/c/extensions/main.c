/* What C leaves to the host's compiler and preprocessor is the same on the device. */
#include <math.h>
#include <stdio.h>

#define TWICE(x) (100 * (x) + (x))
#define STEP(x, amount) do { id = __COUNTER__; _Pragma("omp target map(tofrom: total)") x += amount + __COUNTER__; } while (0)
enum { FIRST = TWICE(__COUNTER__), SECOND = TWICE(__COUNTER__) };

typedef struct { double a, b; } pair __attribute__((aligned(16)));
struct wide { unsigned long u : 40, small : 3; long s : 50; };

static int nested_tags(void) {
  struct outer {
    struct inner { int v; enum { LOW = 2, HIGH } level; } i, *next;
    union { struct deep { char c; } d; int n; };
  } o = {{3, HIGH}};
  struct inner copy = o.i;
  struct deep d = {LOW};
  enum { OFF, ON } state = copy.v - 2;
  struct inner *same = (void *)&copy;
  return 1000 * state + 100 * same->v + 10 * copy.level + d.c;
}

int main(void) {
  int total = 0, id, value = 0, signs[3];
#define AMOUNT 10
#include "step.h"
#define AMOUNT 1000
#include "step.h"
#pragma omp target map(from : value)
  value = SECOND + 1000 * __COUNTER__;
  printf("counter %d %d %d %d\n", total, id, value, __COUNTER__);

  char letter = 0;
#line 1000 "model.in"
#pragma omp target map(from : value, letter)
  value = __LINE__, letter = __FILE__[1];
  printf("line %d %c %d %s\n", value, letter, __LINE__, __FILE__);
#line 50
#if __has_include(<stdio.h>)
#pragma omp target map(from : value)
  value = __LINE__;
#endif
  printf("line %d %d %s\n", value, __LINE__, __FILE__);

  pair pairs[2] = {{-INFINITY, INFINITY}, {1, 2}};
#pragma omp target map(from : signs, value)
  {
    signs[0] = isinf(pairs[0].a), signs[1] = isinf((float)pairs[0].b), signs[2] = isinf(pairs[1].a);
    value = nested_tags();
  }
#pragma omp target map(value)
  {
    struct box { struct item { int v; } m; enum { NINE = 9 } e; } box = {{5}, NINE};
#pragma omp parallel num_threads(1)
    {
      struct item own = box.m;
      value += own.v + NINE;
    }
  }
  printf("infinities %d %d %d, tags %d\n", signs[0], signs[1], signs[2], value);

  struct wide w = {0xffffffffff, 5, -3};
  long r[9];
#pragma omp target map(from : r)
  {
    r[0] = w.u + 1, r[1] = w.u * w.u, r[2] = (w.u << 4) >> 4, r[3] = w.u == -1, r[4] = -w.u;
    r[5] = (w.s - w.u) / 2, r[6] = (5L - w.u) / 2, r[7] = (w.small - w.u) / 2, r[8] = w.small ? ~w.u - 1 : 0;
  }
  for (int i = 0; i < 9; i++) printf("bit-field %ld\n", r[i]);

  const int fixed = 3;
#pragma omp target map(from : r)
  {
    const int *address = &fixed;
    r[0] = *address, r[1] = sizeof __func__, r[2] = sizeof __FILE_NAME__;
  }
  printf("constants %ld %ld %ld\n", r[0], r[1], r[2]);
}
