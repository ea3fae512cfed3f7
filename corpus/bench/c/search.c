/* Random keys looked up in a binary search tree that nothing writes. Half of them are in it. */
#include <stdlib.h>

#include "harness.h"

static void look_up(int n, const struct node *nodes, int root, const int *keys, int *values) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    int key = keys[i], at = root;
    while (at >= 0 && nodes[at].key != key)
      at = key < nodes[at].key ? nodes[at].left : nodes[at].right;
    values[i] = at >= 0 ? nodes[at].value : -1;
  }
}

double search(int n) {
  struct node *nodes = random_tree(n);
  int *keys = random_integers(n, 2 * n), *values = allocate(n, sizeof *values);
  enter(TRANSFER);
#pragma omp target data map(to: nodes[:n], keys[:n]) map(from: values[:n])
  {
    while (next_pass()) look_up(n, nodes, n / 2, keys, values);
    enter(TRANSFER);
  }
  enter(SET_UP);
  double sum = checksum_integers(values, n);
  free(nodes), free(keys), free(values);
  return sum;
}
