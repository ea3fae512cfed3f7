#include "driver.h"
#include <omp.h>

enum { N = 20 };
static double grid[N][N][N + 1], line[N], sum, most, least;

static void reduce(void) {
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(max : most) reduction(min : least)
  for (int i = 0; i < N; i++) {
    double value = grid[i][1][0];
    sum += value;
    most = value > most ? value : most;
    least = -value < least ? -value : least;
  }
}

static void stages(void) {
#pragma omp target map(sum, most)
  {
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += grid[i][1][0];
#pragma omp parallel for reduction(max : most)
    for (int i = 0; i < N; i++) most = most < i ? i : most;
  }
}

static void chain(void) {
  for (int step = 0; step < 10; step++) {
#pragma omp target teams distribute parallel for nowait depend(inout : grid)
    for (int i = 0; i < N; i++) grid[i][1][0] += i;
  }
#pragma omp target update from(grid[0 : 2]) nowait depend(in : grid)
#pragma omp taskwait
}

static void faces(void) {
#pragma omp target update from(grid[1 : N - 2][1 : N - 2][0 : 1], grid[0 : N][0 : N][N - 1 : 2])
}

static void unmapped(void) {
#pragma omp target teams distribute parallel for map(line)
  for (int i = 0; i < N; i++) line[i]++;
}

int main(void) {
#pragma omp target data map(to : grid)
  {
    STEADY("ten with nowait", chain());
    STEADY("three reductions", reduce());
    STEADY("two stages", stages());
    STEADY("two faces", faces());
    STEADY("not resident", unmapped());
    STEADY("allocating", omp_target_free(omp_target_alloc(3 << 20, 0), 0));
  }
  printf("%g %g %g %g %g %g\n", sum, most, least, grid[5][1][0], grid[N - 1][1][0], line[7]);
}
