/* What the C and CUDA versions of the suite share: the command line, clocks, inputs and checksums. */
#ifndef HARNESS_H
#define HARNESS_H

#ifdef __cplusplus
extern "C" {
#endif

enum phase { SET_UP, TRANSFER, COMPUTE, PHASES };

/* Each program takes its size, and returns the checksum of its result. */
double triad(int n);
double dot(int n);
double stencil2d(int n);
double stencil3d(int n);
double transpose(int n);
double histogram(int n);
double search(int n);
double bfs(int n);
double gauss(int n);
double launches(int n);
double column(int n);
double nest(int n);
double matvec(int n);
double order(int n);
double levels(int n);
double sweeps(int n);
double syntax(int n);
double scan(int n);
double weights(int n);
double components(int n);

/* The shape of a block in `levels`, and the number of sums in `weights`. */
enum { BLOCK_COLUMNS = 128, BLOCK_LEVELS = 16, BLOCK_CELLS = BLOCK_COLUMNS * BLOCK_LEVELS };
enum { WEIGHTS = 32 };

/* Runs what the command line names. `wait` returns once the device is idle, and may be null. */
int run_suite(int argc, char **argv, void (*wait)(void));

/* Counts the time from now on to this phase. */
void enter(enum phase phase);
/* True for one pass that warms up, and then for each pass that is timed. */
int next_pass(void);
/* States the fewest bytes that a pass must move through device memory. */
void moves_bytes(double bytes);

void *allocate(long count, long size);
/* These return new arrays of pseudo-random values, in [0, 1) and in [0, limit). */
double *random_reals(long count);
int *random_integers(long count, int limit);
double checksum_reals(const double *values, long count);
double checksum_integers(const int *values, long count);

/* A node of a binary search tree. A missing child is -1. */
struct node {
  int key, value, left, right;
};
/* A balanced tree of the keys 0, 2, 4 and so on. Its root is node n / 2. */
struct node *random_tree(int n);

/* A directed graph. The edges of vertex v lead to targets[first[v]] up to targets[first[v + 1]]. */
void random_graph(int n, int **first, int **targets);

/* A square matrix whose diagonal dominates, so that elimination needs no pivoting. */
double *random_matrix(int n);

#ifdef __cplusplus
}
#endif

#endif
