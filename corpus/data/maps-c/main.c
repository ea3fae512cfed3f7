/* Map types, reference counts, sections and aliases. The device's memory is its own. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 8 };
static int failures;

static void check(const char *name, int holds) {
  printf("%s: %s\n", name, holds ? "ok" : "WRONG");
  failures += !holds;
}

static int present(const void *address) {
  return omp_target_is_present(address, omp_get_default_device());
}

static void types(void) {
  int in = 1, out = 2, both = 3, temporary = 4;
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : temporary)
  {
    temporary = in + both;
    out = both = temporary;
    in = 9;
  }
  check("map types", in == 1 && out == 4 && both == 4 && temporary == 4 && !present(&in));
}

static void counts(void) {
  int a[N] = {1};
#pragma omp target enter data map(to : a)
#pragma omp target enter data map(to : a)
  a[0] = 100;
#pragma omp target
  a[0] += 1;
#pragma omp target exit data map(from : a)
  check("a held mapping copies nothing", a[0] == 100 && present(a));
#pragma omp target map(always, tofrom : a[0 : 1])
  a[0] += 1;
  check("always", a[0] == 101);
#pragma omp target enter data map(present, alloc : a)
#pragma omp target exit data map(delete : a)
  check("delete", !present(a));
}

static void scalars(void) {
  int x = 1, seen = 0;
#pragma omp target data map(to : x)
  {
    x = 2;
#pragma omp target map(to : x) map(from : seen)
    seen = x;
  }
  check("a present scalar is the device's", seen == 1);
#pragma omp target defaultmap(tofrom : scalar)
  x = 7;
  check("defaultmap", x == 7);
}

static void sections(int n) {
  int *p = calloc(N, sizeof *p), grid[4][N] = {{0}};
  double rows[n][n];
#pragma omp target data map(tofrom : p[3 : 2])
#pragma omp target teams distribute parallel for
  for (int i = 3; i < 5; i++) p[i] = i;
  check("a section that starts late", p[2] == 0 && p[3] == 3 && p[4] == 4);

#pragma omp target map(from : grid[1 : 2][0 : N], rows[1 :])
  for (int j = 0; j < N; j++) grid[1][j] = grid[2][j] = rows[1][j % n] = rows[2][j % n] = 5;
  check("rows", grid[0][7] == 0 && grid[2][7] == 5 && grid[3][0] == 0 && rows[2][2] == 5);

#pragma omp target enter data map(to : p[0 : N])
#pragma omp target map(p[ : 0])
  p[0] = 6;
#pragma omp target exit data map(from : p[0 : N])
  check("a section of no length", p[0] == 6);
  free(p);
}

static void strides(void) {
  int a[4][N] = {{0}}, sum = 0;
#pragma omp target data map(to : a)
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < N; j++) a[i][j] = 1;
#pragma omp target update from(a[1 : 2 : 2][0 : 3 : 3])
  }
  for (int i = 0; i < 4 * N; i++) sum += a[i / N][i % N];
  check("strided update", sum == 6 && a[1][0] && a[3][6] && !a[2][0]);
}

static void add(const int *x, int *y) {
#pragma omp target teams distribute parallel for map(to : x[0 : N]) map(tofrom : y[0 : N])
  for (int i = 0; i < N; i++) y[i] += x[i];
#pragma omp target teams distribute parallel for map(tofrom : y[0 : N]) map(to : x[0 : N])
  for (int i = 0; i < N; i++) y[i] += x[i];
}

static void aliases(void) {
  int a[N] = {1, 2}, *inside = a + 1;
  add(a, a);
  check("one array as two items", a[0] == 4 && a[1] == 8 && !present(a));
#pragma omp target
  *inside = a[0] + 1;
  check("a pointer into a mapped array", a[1] == 5 && !present(a));
}

#pragma omp declare target
int counter = 10;
int *cursor;
#pragma omp end declare target
int table[N];
#pragma omp declare target link(table)

#pragma omp declare target
static int next(void) { return counter++ + table[1] + cursor[1]; }
#pragma omp end declare target

static void globals(void) {
  int data[2] = {0, 100}, result = 0;
  table[1] = 1000;
  cursor = data;
#pragma omp target map(to : table, cursor[0 : 2]) map(from : result)
  result = next();
  check("declare target", result == 1110 && counter == 10 && cursor == data);
#pragma omp target update from(counter)
  check("update of a global", counter == 11);
}

int main(void) {
  types();
  counts();
  scalars();
  sections(3);
  strides();
  aliases();
  globals();
  return failures;
}
