/* Members, pointer attachment and mappers. */
#include <stdio.h>

static int failures;

static void check(const char *name, int holds) {
  printf("%s: %s\n", name, holds ? "ok" : "WRONG");
  failures += !holds;
}

struct field {
  char tag;
  int count, other;
  double *values;
};

static void members(void) {
  double values[3] = {1, 2, 3};
  struct field f = {'a', 3, 5, values}, *p = &f;
#pragma omp target map(to : f.count) map(from : f.other) map(f.values[1 : 2])
  {
    f.other = f.count;
    f.values[2] += f.values[1];
    f.count = 0;
  }
  check("members", f.count == 3 && f.other == 3 && values[2] == 5 && f.values == values);

#pragma omp target enter data map(to : p[0 : 1])
#pragma omp target enter data map(to : p->values[0 : p->count])
  p->other = 7;
#pragma omp target map(always, to : p[0 : 1])
  p->values[0] = p->other;
#pragma omp target exit data map(from : p->values[0 : p->count]) map(from : p[0 : 1])
  check("attachment outlasts a copy", values[0] == 7 && f.values == values);
}

static void rows(void) {
  int first[2] = {1, 2}, second[2] = {3, 4}, *list[2] = {first, second};
#pragma omp target map(to : list) map(iterator(i = 0 : 2), tofrom : list[i][0 : 2])
  list[1][1] += list[0][0];
  check("an array of pointers", second[1] == 5 && list[1] == second);
}

static void enter_pointer(double **slot) {
#pragma omp target enter data map(to : slot[0 : 1])
}

static void through_pointers(const struct field *constant) {
  double values[2] = {1, 2}, *rows[2] = {0, values}, **table = rows, seen;
  struct field f = {'a', 2, 0, values};
  struct {
    int n;
    struct field *inner;
  } outer = {0, &f}, *p = &outer;
#pragma omp target map(p->inner->values[0 : 2]) map(to : constant->values[0 : 1])
  p->inner->values[1] += p->inner->count + constant->values[0];
#pragma omp target map(p->n, p->inner[0 : 1], p->inner->values[0 : 2])
  p->n = p->inner->values[1];
#pragma omp target map(table[1][0 : 2])
  table[1][0] = 3;
  check("a section behind unlisted pointers", outer.n == 14 && values[0] == 3 && f.values == values);

  double *local = values, **alias = &local;
  enter_pointer(alias);
#pragma omp target map(to : local[0 : 1]) map(from : seen)
  seen = **alias;
#pragma omp target exit data map(release : alias[0 : 1])
  check("a pointer that other code maps", seen == 3);
}

static void swaps(void) {
  int first[1] = {1}, second[1] = {2}, seen;
  struct {
    int steps, *old, *new;
  } b = {0, first, second}, *p = &b;
#pragma omp target enter data map(to : b, b.old[0 : 1], b.new[0 : 1])
  b.old = second;
  b.new = 0;
#pragma omp target update to(b)
#pragma omp target map(from : seen)
  seen = p->new ? -1 : p->old[0] + p->steps++;
  b.new = first;
#pragma omp target update from(b.steps)
#pragma omp target exit data map(from : b) map(release : first, second)
  check("swapped pointers", seen == 2 && b.steps == 1 && b.old == second && b.new == first);
}

struct vector {
  int length;
  int *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[0 : v.length])
#pragma omp declare mapper(head : struct vector v) map(to : v) map(v.data[0 : 1])

struct pair {
  int weight;
  struct vector left, right;
};

static void mappers(int n) {
  int x[2] = {1, 2}, y[3] = {3, 4, 5};
  struct vector v[2] = {{2, x}, {3, y}};
#pragma omp target teams distribute map(v[0 : n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < v[i].length; j++) v[i].data[j] *= 2;
  check("a mapper over a section", x[1] == 4 && y[2] == 10 && v[1].data == y);

  struct vector one = v[0];
#pragma omp target map(mapper(head), tofrom : one)
  one.data[0] = one.length++;
  check("a named mapper", x[0] == 2 && one.length == 2);

  struct pair p = {3, {2, x}, {3, y}};
#pragma omp target data map(to : p)
  {
#pragma omp target
    p.left.data[1] = p.weight * p.right.data[2];
    check("map types decay", x[1] == 4);
#pragma omp target update from(p)
  }
  check("the mappers of members", x[1] == 30 && p.left.data == x);
}

int main(void) {
  members();
  rows();
  static double ten[1] = {10};
  static const struct field constant = {.values = ten};
  through_pointers(&constant);
  swaps();
  mappers(2);
  return failures;
}
