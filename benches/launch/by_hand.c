/* Launches the translated kernels with nothing between the caller and libomptarget 22. */
#include "launch.h"

#ifdef BY_HAND
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct entry {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
};

struct arguments {
  uint32_t version, count;
  const void **bases, **begins;
  const int64_t *sizes, *types;
  void *names, *mappers;
  uint64_t trips, flags;
  uint32_t teams[3], threads[3], shared_bytes;
};

enum { TO = 0x1, FROM = 0x2, MAPPED = 0x220, LITERAL = 0x120, THREADS = 256 };

extern struct entry __start_omp_offloading_entries[], __stop_omp_offloading_entries[];
int __tgt_target_kernel(void *, int64_t, int32_t, int32_t, void *, struct arguments *);

static void *c_kernel, *fortran_kernel;

void find_kernels(void) {
  for (struct entry *it = __start_omp_offloading_entries; it < __stop_omp_offloading_entries; it++) {
    if (strstr(it->name, "relax_in_c")) c_kernel = it->address;
    if (strstr(it->name, "relax_in_fortran")) fortran_kernel = it->address;
  }
}

static void launch(void *kernel, const int64_t *types, int64_t bytes) {
  const intptr_t n = LENGTH;
  const double rate = 1e-4;
  /* The last is the window of the grid, from iteration 0 to n. */
  const void *values[] = {(void *)n, x, NULL, goal, (void *)(n << 32)};
  memcpy(&values[2], &rate, sizeof rate);
  const int64_t sizes[] = {0, bytes, 0, bytes, 0};
  const uint32_t teams = (n + THREADS - 1) / THREADS;
  struct arguments arguments = {.version = 3, .count = 5, .bases = values, .begins = values,
                                .sizes = sizes, .types = types,
                                .teams = {teams, 1, 1}, .threads = {THREADS, 1, 1}};
  if (__tgt_target_kernel(NULL, 0, teams, THREADS, kernel, &arguments) != 0) abort();
}

/* libomptarget looks up the two pointers, as it does for clang. */
void by_hand_with_pointers(int turn) {
  static const int64_t types[] = {LITERAL, MAPPED, LITERAL, MAPPED, LITERAL};
  launch(c_kernel, types, 0);
}

void by_hand_with_arrays(int turn) {
  static const int64_t types[] = {LITERAL, MAPPED | TO | FROM, LITERAL, MAPPED | TO, LITERAL};
  launch(fortran_kernel, types, sizeof x);
}
#endif
