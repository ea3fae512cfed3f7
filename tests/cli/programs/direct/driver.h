/* The simulator, as a program's own CUDA code would reach it. */
#include <dlfcn.h>
#include <stdio.h>

#define DRIVER(type, name) ((type)dlsym(dlopen("libcuda.so", RTLD_LAZY), name))

static inline long counter(const char *name) {
  return DRIVER(long (*)(const char *), "rex_sim_counter")(name);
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
