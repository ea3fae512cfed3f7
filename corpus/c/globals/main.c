/* Globals that device functions use without `declare target` behave as one variable. */
#include <stdio.h>
#include <stdlib.h>

double scale = 1;
int hits;
static double *field, table[4] = {1, 2, 3, 4};

void set_offset(int value);
int offset_calls(void);
double with_offset(double x);

static double value(int i) { return with_offset(scale * field[i] + table[i % 4]); }

static void clear(double *a, int n) {
#pragma omp target teams distribute parallel for map(tofrom : a[0 : n])
  for (int i = 0; i < n; i++) a[i] = -i;
}

static struct state {
  int *counts;
} *state;

static void count(int i) { state->counts[i]++; }

/* Only a device function names the pointer, and the second region lists just a member. */
static void through_a_member(void) {
  state = malloc(sizeof *state);
  state->counts = calloc(2, sizeof(int));
#pragma omp target map(state[0 : 1], state->counts[0 : 2])
  count(0);
#pragma omp target map(state->counts[0 : 2])
  count(1);
  printf("%d %d\n", state->counts[0], state->counts[1]);
}

int main(void) {
  double *data = malloc(8 * sizeof *data), out[8];
  for (int i = 0; i < 8; i++) data[i] = i;
  field = data;
  for (int step = 1; step <= 3; step++) {
    scale = step, table[step] += 10;
    set_offset(100 * step);
    if (step == 3) clear(table, 4), printf("%g\n", table[3]);
#pragma omp target teams distribute parallel for map(to : data[0 : 8]) map(from : out)
    for (int i = 0; i < 8; i++) out[i] = value(i);
    printf("%g %g %d %d\n", out[1], out[7], hits, offset_calls());
    hits += 1000;
  }
  free(data);
  through_a_member();
}
