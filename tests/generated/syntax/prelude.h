#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct cell { int before, n; };
struct holder { int before; void *any; int *p; };
extern int one, serial, offloaded;

int start(const char *first);
void digest(int value);
void report(int seed, int region);
void stash(void *p);
void *stashed(void);

#pragma omp declare target
void *same(void *p);
static inline void point(int **p, int *at) { *p = at; }
static inline void renew(struct cell *c) { *c = (struct cell){3, 7}; }
#pragma omp end declare target
