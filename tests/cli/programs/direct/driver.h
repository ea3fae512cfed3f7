/* The simulator, as a program's own CUDA code would reach it. */
#include <dlfcn.h>
#include <stdio.h>

#define DRIVER(type, name) ((type)dlsym(dlopen("libcuda.so", RTLD_LAZY), name))

static inline long counter(const char *name) {
  return DRIVER(long (*)(const char *), "rex_sim_counter")(name);
}

static inline void leave_memory(size_t bytes) {
  enum { HEAP = 2 };
  size_t free_bytes, total, heap;
  DRIVER(int (*)(size_t *, size_t *), "cuMemGetInfo")(&free_bytes, &total);
  DRIVER(int (*)(size_t *, int), "cuCtxGetLimit")(&heap, HEAP);
  DRIVER(int (*)(int, size_t), "cuCtxSetLimit")(HEAP, heap + free_bytes - bytes);
}

/* Prints what the third of three passes through the code asks of the driver. */
#define STEADY(title, code)                                                              \
  for (int pass = 0; pass < 3; pass++) {                                                 \
    long calls = counter("driver_calls"), waits = counter("waits");                      \
    long allocations = counter("allocations");                                           \
    code;                                                                                \
    if (pass == 2)                                                                       \
      printf("%s: %ld calls, %ld waits, %ld allocations\n", title,                       \
             counter("driver_calls") - calls, counter("waits") - waits,                  \
             counter("allocations") - allocations);                                      \
  }
