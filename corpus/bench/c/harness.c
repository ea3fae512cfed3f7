#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct program {
  const char *name;
  double (*run)(int n);
  int tiny, large, passes;
};

static const struct program programs[] = {
    {"triad", triad, 1000, 1 << 25, 100},        {"dot", dot, 1001, 1 << 25, 100},
    {"stencil2d", stencil2d, 21, 5000, 50},      {"stencil3d", stencil3d, 9, 300, 50},
    {"transpose", transpose, 40, 5000, 100},     {"histogram", histogram, 1000, 1 << 26, 100},
    {"search", search, 300, 1 << 22, 20},        {"bfs", bfs, 200, 1 << 22, 10},
    {"gauss", gauss, 6, 2048, 2},                {"launches", launches, 5, 5000, 2},
    {"column", column, 50, 1 << 19, 20},         {"nest", nest, 20, 4000, 20},
    {"matvec", matvec, 19, 4000, 20},            {"order", order, 18, 4000, 20},
    {"levels", levels, 3, 4096, 10},             {"sweeps", sweeps, 100, 1 << 21, 4},
    {"syntax", syntax, 17, 1500, 2},             {"scan", scan, 150, 1 << 22, 2},
    {"weights", weights, 170, 1 << 23, 4},       {"components", components, 22, 4000, 20},
};
enum { PROGRAMS = sizeof programs / sizeof *programs };

static void (*wait_for_device)(void);
static enum phase current;
static double since, seconds[PHASES], bytes_per_pass;
static int pass, passes;
static long state;

void enter(enum phase phase) {
  struct timespec clock;
  if (wait_for_device) wait_for_device();
  clock_gettime(CLOCK_MONOTONIC, &clock);
  double now = clock.tv_sec + 1e-9 * clock.tv_nsec;
  seconds[current] += now - since;
  since = now;
  current = phase;
}

int next_pass(void) {
  if (pass == 0 || pass > passes) enter(SET_UP);
  if (pass == 1) enter(COMPUTE);
  return pass++ <= passes;
}

void moves_bytes(double bytes) { bytes_per_pass = bytes; }

static void run(const struct program *program, int size, int timed) {
  enter(SET_UP);
  memset(seconds, 0, sizeof seconds);
  bytes_per_pass = pass = 0;
  passes = timed ? program->passes : 1;
  state = 1;
  printf("%s %.8E\n", program->name, program->run(size));
  fflush(stdout);
  if (!timed) return;
  fprintf(stderr, "rex-bench %s compute %e\n", program->name, seconds[COMPUTE] / passes);
  fprintf(stderr, "rex-bench %s transfer %e\n", program->name, seconds[TRANSFER]);
  if (bytes_per_pass > 0) fprintf(stderr, "rex-bench %s bytes %e\n", program->name, bytes_per_pass);
}

/* Runs `all`, `NAME` or `NAME=SIZE`, and returns whether the word is one of those. */
static int run_word(const char *word) {
  size_t length = strcspn(word, "=");
  int all = strcmp(word, "all") == 0, found = 0;
  for (const struct program *program = programs; program < programs + PROGRAMS; program++) {
    if (!all && (strncmp(word, program->name, length) != 0 || program->name[length])) continue;
    int size = word[length] ? atoi(word + length + 1) : program->large;
    if (size < 3) return 0;
    run(program, size, 1);
    found = 1;
  }
  return found;
}

int run_suite(int argc, char **argv, void (*wait)(void)) {
  wait_for_device = wait;
  for (int i = 0; argc == 1 && i < PROGRAMS; i++) run(&programs[i], programs[i].tiny, 0);
  for (int i = 1; i < argc; i++) {
    if (run_word(argv[i])) continue;
    fprintf(stderr, "usage: %s [all | NAME | NAME=SIZE]...\n", argv[0]);
    return 2;
  }
  return 0;
}

void *allocate(long count, long size) {
  void *memory = calloc(count, size);
  if (!memory) {
    perror("calloc");
    exit(1);
  }
  return memory;
}

/* Fortran has no unsigned integers, so this generator stays within 63 bits. */
static double uniform(void) {
  state = (state * 1103515245 + 12345) & 0x7fffffff;
  return state / 2147483648.0;
}

double *random_reals(long count) {
  double *values = allocate(count, sizeof *values);
  for (long i = 0; i < count; i++) values[i] = uniform();
  return values;
}

int *random_integers(long count, int limit) {
  int *values = allocate(count, sizeof *values);
  for (long i = 0; i < count; i++) values[i] = (int)(uniform() * limit);
  return values;
}

/* Weights of both signs keep the sum small, so that one wrong element among millions shows. */
double checksum_reals(const double *values, long count) {
  double sum = 0;
  for (long i = 0; i < count; i++) sum += (uniform() - 0.5) * values[i];
  return sum;
}

double checksum_integers(const int *values, long count) {
  double sum = 0;
  for (long i = 0; i < count; i++) sum += (uniform() - 0.5) * values[i];
  return sum;
}

static int link_nodes(struct node *nodes, int begin, int end) {
  if (begin == end) return -1;
  int middle = (begin + end) / 2;
  nodes[middle].left = link_nodes(nodes, begin, middle);
  nodes[middle].right = link_nodes(nodes, middle + 1, end);
  return middle;
}

struct node *random_tree(int n) {
  struct node *nodes = allocate(n, sizeof *nodes);
  for (int i = 0; i < n; i++) {
    nodes[i].key = 2 * i;
    nodes[i].value = (int)(uniform() * 1000);
  }
  link_nodes(nodes, 0, n);
  return nodes;
}

void random_graph(int n, int **first, int **targets) {
  int *starts = *first = allocate(n + 1, sizeof **first);
  for (int v = 0; v < n; v++) starts[v + 1] = starts[v] + 2 + (int)(uniform() * 9);
  *targets = random_integers(starts[n], n);
}

double *random_matrix(int n) {
  double *matrix = random_reals((long)n * n);
  for (long i = 0; i < n; i++) matrix[i * n + i] += n;
  return matrix;
}
