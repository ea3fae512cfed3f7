/* Breadth-first search from vertex 0, a level at a time. The host decides when to stop. */
#include <stdlib.h>

#include "harness.h"

static void start(int n, int *level, int *reached) {
#pragma omp target teams distribute parallel for
  for (int v = 0; v < n; v++) {
    level[v] = v == 0 ? 0 : -1;
    reached[v] = 0;
  }
}

static void expand(int n, const int *first, const int *targets, const int *level, int *reached,
                   int depth) {
#pragma omp target teams distribute parallel for
  for (int v = 0; v < n; v++)
    if (level[v] == depth)
      for (int edge = first[v]; edge < first[v + 1]; edge++) {
        int w = targets[edge];
        if (level[w] < 0) {
#pragma omp atomic write
          reached[w] = 1;
        }
      }
}

static int advance(int n, int *level, int *reached, int depth) {
  int more = 0;
#pragma omp target teams distribute parallel for map(tofrom: more)
  for (int v = 0; v < n; v++)
    if (reached[v]) {
      reached[v] = 0;
      level[v] = depth;
#pragma omp atomic write
      more = 1;
    }
  return more;
}

double bfs(int n) {
  int *first, *targets, *level = allocate(n, sizeof *level), *reached = allocate(n, sizeof *level);
  random_graph(n, &first, &targets);
  enter(TRANSFER);
#pragma omp target data map(to: first[:n + 1], targets[:first[n]]) map(from: level[:n]) \
    map(alloc: reached[:n])
  {
    while (next_pass()) {
      int depth = 0;
      start(n, level, reached);
      do expand(n, first, targets, level, reached, depth);
      while (advance(n, level, reached, ++depth));
    }
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_integers(level, n);
  free(first), free(targets), free(level), free(reached);
  return sum;
}
