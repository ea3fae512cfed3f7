#include <stdlib.h>

#include "launch.h"

double x[LENGTH], goal[LENGTH];

static struct box {
  double *x, *goal;
} one, blocks[BLOCKS];

static void enter(struct box *box) {
  box->x = calloc(LENGTH, sizeof *x);
  box->goal = calloc(LENGTH, sizeof *x);
#pragma omp target enter data map(to: box->x[0:LENGTH], box->goal[0:LENGTH])
}

void c_enter(void) {
#pragma omp target enter data map(to: x, goal, one, blocks)
  enter(&one);
  for (int k = 0; k < BLOCKS; k++) enter(&blocks[k]);
}

static void relax_in_c(int n, double *x, const double *goal, double rate) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) x[i] += rate * (goal[i] - x[i]);
}

void c_pointers(int turn) { relax_in_c(LENGTH, x, goal, 1e-4); }

void c_reduction(int turn) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < LENGTH; i++) sum += x[i] * goal[i];
}

void c_structure(int turn) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < LENGTH; i++) one.x[i] += one.goal[i];
}

void c_one_block(int turn) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < LENGTH; i++) blocks[turn - 1].x[i] += blocks[turn - 1].goal[i];
}

void c_all_blocks(int turn) {
#pragma omp target teams distribute parallel for
  for (int k = 0; k < BLOCKS; k++) blocks[k].x[0] += blocks[k].goal[0];
}
