/* Each directive has the findings that the comment above it lists, and no others. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
enum { N = 64, M = 512 };
static double a[N][M], b[N][M], sent[N], kept[N], filled[N], table[N], bins[256];
static int far[N * M];

void add_up(double *sums, double *x) {
/* repeated-stores */
#pragma omp target teams distribute parallel for
  for (int i = 0; i < M; i++)
    for (int k = 0; k < 32; k++) sums[i] += x[k * M + i];
}

struct grid { double *cells; int step; };

void through_a_record(void) {
  static double cells[M];
  struct grid grid = {cells, 1};
/* descriptors */
#pragma omp target teams distribute parallel for map(to : grid) map(from : grid.cells[:M])
  for (int i = 0; i < M; i++) {
    volatile struct grid *held = &grid;
    held->cells[i * held->step] = i;
  }
}

int main(void) {
  through_a_record();
  double total = 0, half = 0.5;
  for (int i = 0; i < N * M; i++) far[i] = (long)i * i % (N * M), a[0][i % M] = i + 1;
#pragma omp target data map(to : a, b, far, bins)
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < M; i++) b[j][i] += a[j][i] + a[far[j * M + i] / M][far[j * M + i] % M];
/* strided */
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < M; i++)
      for (int j = 0; j < N; j++) b[j][i] = a[j][i] + omp_get_thread_num();
/* The layout allows a column nothing better. */
#pragma omp target teams distribute parallel for
    for (int j = 0; j < N * M / 16; j++) b[j / 32][j % 32 * 16] = 0;
/* one-thread */
#pragma omp target
    for (int i = 0; i < M; i++) b[0][i] = total = total / 2 + a[0][i];
/* one-block */
#pragma omp target
#pragma omp parallel
    {
#pragma omp for
      for (int i = 0; i < 8 * M; i++) b[i / M][i % M] = omp_get_thread_num();
#pragma omp for
      for (int i = 0; i < 8 * M; i++) b[i / M][i % M] += 1;
    }
/* idle-lanes */
#pragma omp target teams distribute
    for (int j = 0; j < N; j++) {
      for (int i = 0; i < M; i++) b[j][i] = omp_get_team_num();
    }
/* few-threads */
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32)
    for (int i = 0; i < N * M; i++) b[i / M][i % M] = 2;
/* idle-blocks */
#pragma omp target teams distribute parallel for num_teams(64) thread_limit(32) dist_schedule(static, 16384)
    for (int i = 0; i < N * M; i++) b[i / M][i % M] = omp_get_team_num();
/* contention */
#pragma omp target teams distribute parallel for map(tofrom : total)
    for (int i = 0; i < M; i++) {
#pragma omp atomic capture
      b[0][i] = total += a[0][i];
    }
/* stack */
#pragma omp target teams distribute parallel for reduction(+ : bins)
    for (int i = 0; i < 256; i++) *(bins + far[i] % 256) += 1;
/* heap */
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 4; i++) {
      volatile double *room = malloc(8 * (i + 1));
      room[i] = i, b[0][i] = room[i];
      free((void *)room);
    }
/* power */
#pragma omp target teams distribute parallel for
    for (int i = 0; i < M; i++) b[0][i] = pow(a[0][i], half);
    for (int i = 0; i < 100; i++)
/* small-launches */
#pragma omp target
      b[0][i] += 1;
    add_up(a[N - 1], a[0]);
/* small-copies */
#pragma omp target update from(iterator(int i = 0 : N) : b[i][0 : i + 1])
  }
  for (int i = 0; i < N; i++) sent[i] = kept[i] = table[i] = i + 1;
  // No array stays on the device across a call that rex cannot see into.
  for (int step = 0; step < 3 && !getenv("STOP_EARLY"); step++)
/* sent-again */
#pragma omp target teams distribute parallel for map(to : table) map(from : filled)
    for (int i = 0; i < N; i++) filled[i] = table[i] * step;
/* never-read */
#pragma omp target teams distribute parallel for map(tofrom : sent)
  for (int i = 0; i < N; i++) sent[i] = -i;
/* back-unchanged */
#pragma omp target data map(tofrom : kept)
  {
#pragma omp target teams distribute parallel for map(from : filled)
    for (int i = 0; i < N; i++) filled[i] = -kept[i];
  }
}
