/* For the file that routes a program's calls of the CUDA runtime and of cuBLAS: to the simulator if
 * that is the driver, and else to NVIDIA's libraries. The linker's `--wrap` sends the calls here. */
#ifndef REX_LIBRARIES_H
#define REX_LIBRARIES_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* The original that `rex verify` builds names the simulator's file, which serves it on any machine. */
#ifdef REX_SIMULATOR_FOR_ORIGINAL
#define REX_DRIVER REX_SIMULATOR_FOR_ORIGINAL
#define REX_IS_ORIGINAL 1
#else
#define REX_DRIVER "libcuda.so"
#define REX_IS_ORIGINAL 0
#endif

/* A program with no device code has no runtime. */
__attribute__((weak)) void rex_use_libraries(void);

typedef void *(*rex_finder)(const char *name, _Bool is_original);

static void *rex_simulated(const char *name) {
  static int has_looked;
  static rex_finder find;
  if (!has_looked++) {
    void *driver = dlopen(REX_DRIVER, RTLD_LAZY);
    if (driver) find = (rex_finder)dlsym(driver, "rex_sim_library_routine_1");
    if (rex_use_libraries) rex_use_libraries();
  }
  return find ? find(name, REX_IS_ORIGINAL) : 0;
}

__attribute__((unused)) static void *rex_opened(const char *name, const char *file,
                                                const char *in_toolkit) {
  void *library = dlopen(file, RTLD_LAZY);
  if (!library) library = dlopen(in_toolkit, RTLD_LAZY);
  void *routine = library ? dlsym(library, name) : 0;
  if (routine) return routine;
  fprintf(stderr, "rex: error: the program calls %s, and %s %s\n", name, file,
          library ? "does not have it" : "is not on the library path");
  exit(1);
}

/* The choice is made ahead of the program's own constructors. */
#define REX_ROUTE(name, real)                                                                  \
  __attribute__((visibility("hidden"), used)) void *rex_route_##name;                          \
  __asm__(".pushsection .text\n.globl __wrap_" #name "\n.hidden __wrap_" #name "\n"            \
          ".type __wrap_" #name ", @function\n"                                                \
          "__wrap_" #name ": jmp *rex_route_" #name "(%rip)\n.popsection");                    \
  __attribute__((constructor(101))) static void rex_choose_##name(void) {                      \
    void *simulated = rex_simulated(#name);                                                    \
    rex_route_##name = simulated ? simulated : real;                                           \
  }

/* A routine of a library that is linked, and of one that the linker does not have. */
#define REX_LINKED(name)    \
  void __real_##name(void); \
  REX_ROUTE(name, (void *)__real_##name)
#define REX_OPENED(name, file, in_toolkit) REX_ROUTE(name, rex_opened(#name, file, in_toolkit))

#endif
