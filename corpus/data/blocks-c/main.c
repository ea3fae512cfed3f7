/* Launches on one structure of many, and launches that find all their pointers attached. */
#include <stdio.h>

enum { BLOCKS = 20 };

struct box {
  int n;
  int *u;
  struct box *next;
};

static struct box b[BLOCKS];
static struct {
  struct box tiles[2][3];
} grid;
static int data[BLOCKS][2], spare[2] = {500, 600};

static void smooth(unsigned k) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 2; i++) {
    struct box *own = &b[k];
    if (k > 0) own->u[i] += b[k - 1].u[i];
    if (k + 1 < BLOCKS) own->u[i] -= b[k + 1].u[i];
    if (i == 0) own->n++;
  }
}

static void all_at_once(void) {
  for (int again = 0; again < 3; again++) {
#pragma omp target teams distribute parallel for
    for (int k = 0; k < BLOCKS; k++) b[k].u[0] += k;
  }
}

static void show(const char *what) {
#pragma omp target update from(data, spare)
  printf("%s %d %d", what, spare[0], spare[1]);
  for (int k = 0; k < BLOCKS; k += 3) printf(" %d %d", data[k][0], data[k][1]);
  printf("\n");
}

int main(void) {
  for (int k = 0; k < BLOCKS; k++) {
    data[k][0] = k, data[k][1] = k * k;
    b[k].u = grid.tiles[k % 2][k % 3].u = data[k];
    b[k].next = &b[(k + 7) % BLOCKS];
  }
#pragma omp target enter data map(to: data, spare)
  int k = 2, l = 1;
#pragma omp target
  b[k].next->u[0] += 1000;
#pragma omp target
  grid.tiles[l][k].u[1] += grid.tiles[l - 1][k - 1].u[1];
  /* This kernel reaches another element's number, which only the map of `b` brings. */
  int *number = &b[9].n;
  b[9].n = 40;
#pragma omp target
  b[k].u[0] += *number;
  for (k = 0; k < BLOCKS; k++) smooth(k), b[k].next = NULL;
  for (k = 0; k < BLOCKS; k++) smooth(k);
  show("not resident");

#pragma omp target data map(b)
  {
    for (k = 0; k < BLOCKS; k++) smooth(k);
    all_at_once();
    b[3].u = spare;
    smooth(3);
    b[3].u = data[3];
    all_at_once();
    b[6].u = spare;
    all_at_once();
  }
  show("resident");
  printf("%d %d %d\n", b[0].n, b[9].n, b[6].u == spare);
#pragma omp target exit data map(release: data, spare)
}
