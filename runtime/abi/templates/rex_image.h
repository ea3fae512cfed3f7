/* For the image file, which each program or shared library has one of. */
#ifndef REX_IMAGE_H
#define REX_IMAGE_H

#include "rex_kmp.h"

@constants

/* The most bytes that a launch has in use at once. */
struct rex_demand {
  double room;   /* for the arrays of one thread that may be on its stack */
  double thread; /* for those, and whatever else it allocates */
  double team;   /* for one team, beside its threads */
  double shared; /* for the part of that which may be in dynamic shared memory */
};

/* A kernel's identity. */
struct rex_kernel {
  unsigned flags;
  unsigned resources[6]; /* the runtime fills them in */
  /* Null, or what runs in its place when one of its assumptions does not hold. */
  struct rex_kernel *general;
  /* Null, or estimates what a launch needs. */
  void (*estimate)(const void *launch, struct rex_demand *);
};

/* For such an estimate. */
static __inline__ double rex_max(double a, double b) { return a > b ? a : b; }
static __inline__ double rex_min(double a, double b) { return a < b ? a : b; }

/* The layout of LLVM 22. */
struct rex_entry {
  __UINT64_TYPE__ reserved;
  __UINT16_TYPE__ version, kind;
  __UINT32_TYPE__ flags;
  struct rex_kernel *kernel;
  const char *name;
  __UINT64_TYPE__ size, data;
  void *auxiliary;
};

struct rex_cubin {
  const char *begin, *end;
  const char *ptx; /* null, or the text that it was made from, for later GPUs */
};

/* A type or procedure that device code knows by its address on the host. */
struct rex_target {
  const void *address; /* null unless the linker has found it */
  const char *symbol;
  const char *numbered_in; /* null, or the source in which the symbol has a number after its name */
};

#define REX_WEAK(name, symbol) extern const char name[] __asm__(symbol) __attribute__((weak))

typedef void (*rex_reporter)(void);

/* One module of device code, for each architecture. */
struct rex_image {
  unsigned version, requirements;
  const struct rex_cubin *cubins;
  rex_size cubin_count;
  const struct rex_entry *entries;
  rex_size entry_count;
  /* Host functions that call rex_global. */
  const rex_reporter *reporters;
  rex_size reporter_count;
  /* Device variables that hold only an address or a descriptor. */
  const char *const *references;
  rex_size reference_count;
};

@routines

#define REX_HIDDEN __attribute__((visibility("hidden")))
#define REX_ENTRIES __attribute__((section("omp_offloading_entries"), aligned(8), used))
#define REX_ENTRY(kernel, name) {0, 1, 1, 0, &kernel, name, 0, 0, 0}

/* The device routines need the images registered, and a program may call one before any
 * construct. These definitions stand in front of the OpenMP library's. Under the direct engine no
 * library has the real ones, so they also serve the shared libraries that hold no device code. */
#ifdef REX_ON_LIBOMPTARGET
#define REX_OFFERED REX_HIDDEN
#else
#define REX_OFFERED __attribute__((visibility("protected")))
#endif

#define REX_ROUTINE(name) (__extension__(__typeof__(&name)) rex_device_routine(#name))
#define REX_DEFINE_AS(visibility, result, name, parameters) \
  visibility result name parameters;                        \
  result name parameters
#define REX_DEFINE(result, name, parameters) REX_DEFINE_AS(REX_OFFERED, result, name, parameters)
#define REX_DEFINE_HIDDEN(result, name, parameters) \
  REX_DEFINE_AS(REX_HIDDEN, result, name, parameters)
#define REX_FORWARD(result, name, parameters, arguments) \
  REX_DEFINE(result, name, parameters) { return REX_ROUTINE(name) arguments; }

REX_FORWARD(int, omp_get_num_devices, (void), ())
REX_FORWARD(int, omp_get_initial_device, (void), ())
REX_FORWARD(int, omp_get_device_num, (void), ())
REX_FORWARD(void *, omp_target_alloc, (rex_size n, int d), (n, d))
REX_FORWARD(int, omp_target_is_present, (const void *p, int d), (p, d))
REX_FORWARD(int, omp_target_is_accessible, (const void *p, rex_size n, int d), (p, n, d))
REX_FORWARD(void *, omp_get_mapped_ptr, (const void *p, int d), (p, d))
REX_FORWARD(void *, omp_target_memset, (void *p, int v, rex_size n, int d), (p, v, n, d))
REX_FORWARD(int, omp_target_disassociate_ptr, (const void *p, int d), (p, d))
REX_FORWARD(int, omp_target_associate_ptr,
            (const void *p, const void *q, rex_size n, rex_size o, int d), (p, q, n, o, d))

REX_DEFINE(void, omp_target_free, (void *p, int d)) { REX_ROUTINE(omp_target_free)(p, d); }

#define REX_COPY_PARAMETERS \
  void *to, const void *from, rex_size n, rex_size to_at, rex_size from_at, int to_d, int from_d
#define REX_COPY_ARGUMENTS to, from, n, to_at, from_at, to_d, from_d
#define REX_RECT_PARAMETERS                                                                      \
  void *to, const void *from, rex_size n, int rank, const rex_size *volume, const rex_size *to_at, \
      const rex_size *from_at, const rex_size *to_shape, const rex_size *from_shape, int to_d,   \
      int from_d
#define REX_RECT_ARGUMENTS \
  to, from, n, rank, volume, to_at, from_at, to_shape, from_shape, to_d, from_d

REX_FORWARD(int, omp_target_memcpy, (REX_COPY_PARAMETERS), (REX_COPY_ARGUMENTS))
REX_FORWARD(int, omp_target_memcpy_rect, (REX_RECT_PARAMETERS), (REX_RECT_ARGUMENTS))

/* These wait for their depend objects, and then copy at once. */
static void rex_wait_for_objects(int count, const rex_address *objects) {
  const int words = (int)REX_DEPOBJ == (int)REX_GNU_DEPOBJ ? 2 : 1;
  rex_begin("", "omp_target_memcpy_async", 0);
  for (int i = 0; i < count; i++) rex_depend(REX_DEPOBJ, objects + i * words);
  rex_fallback();
}

REX_DEFINE(int, omp_target_memcpy_async, (REX_COPY_PARAMETERS, int count, rex_address *objects)) {
  rex_wait_for_objects(count, objects);
  return omp_target_memcpy(REX_COPY_ARGUMENTS);
}

REX_DEFINE(int, omp_target_memcpy_rect_async,
           (REX_RECT_PARAMETERS, int count, rex_address *objects)) {
  rex_wait_for_objects(count, objects);
  return omp_target_memcpy_rect(REX_RECT_ARGUMENTS);
}

/* Outside a parallel region, libgomp has no task for a deferred construct. GCC's code waits for
 * tasks through these. */
#define REX_WAITER(name, parameters, arguments)                                      \
  REX_DEFINE_HIDDEN(void, name, parameters) {                                        \
    static __typeof__(&name) known;                                                  \
    __typeof__(&name) routine = __atomic_load_n(&known, __ATOMIC_RELAXED);           \
    if (!routine) {                                                                  \
      routine = __extension__(__typeof__(&name)) rex_host_routine(#name);            \
      __atomic_store_n(&known, routine, __ATOMIC_RELAXED);                           \
    }                                                                                \
    rex_complete();                                                                  \
    routine arguments;                                                               \
  }

REX_WAITER(GOMP_taskwait, (void), ())
REX_WAITER(GOMP_taskwait_depend, (void *list), (list))
REX_WAITER(GOMP_taskgroup_end, (void), ())
REX_WAITER(GOMP_barrier, (void), ())
REX_WAITER(GOMP_loop_end, (void), ())
REX_WAITER(GOMP_sections_end, (void), ())

/* In a region that the host runs, the runtime knows the teams. */
#define REX_INQUIRY(name, answer)                           \
  REX_DEFINE_HIDDEN(int, name, (void)) { return answer(); } \
  REX_DEFINE_HIDDEN(int, name##_, (void)) { return answer(); }

REX_INQUIRY(omp_get_team_num, rex_team_here)
REX_INQUIRY(omp_get_num_teams, rex_teams_here)
REX_INQUIRY(omp_get_thread_limit, rex_thread_limit_here)

REX_HIDDEN int rex_thread;

/* gfortran's names. */
REX_DEFINE(int, omp_get_num_devices_, (void)) { return omp_get_num_devices(); }
REX_DEFINE(int, omp_get_initial_device_, (void)) { return omp_get_initial_device(); }
REX_DEFINE(int, omp_get_device_num_, (void)) { return omp_get_device_num(); }

/* The host's library would take the host's device number for that of a GPU of its own. */
int omp_pause_resource_all(int);
REX_DEFINE_HIDDEN(int, omp_pause_resource, (int kind, int device)) {
  if (device == -1 || device == omp_get_initial_device()) return omp_pause_resource_all(kind);
  return device < 0 || device > omp_get_num_devices();
}
REX_DEFINE_HIDDEN(int, omp_pause_resource_, (const int *kind, const int *device)) {
  return omp_pause_resource(*kind, *device);
}

#ifdef REX_HAS_OPENACC

/* Code that declares one of OpenACC's routines by itself must not get libgomp's. */
#include "openacc/openacc.h"
#define REX_PLAIN(name, heading)                                       \
  __attribute__((weak, visibility("default"))) heading __asm__(#name); \
  heading

@openacc

#endif

#ifdef REX_ON_LIBGOMP

/* libgomp's headers declare these, and it does not define them. A hint may be ignored. */
#define REX_WITH_HINT(name, end)                                                   \
  void name##end(void *);                                                          \
  REX_DEFINE_HIDDEN(void, name##_with_hint##end, (void *lock, rex_address hint)) { \
    (void)hint;                                                                    \
    name##end(lock);                                                               \
  }

REX_WITH_HINT(omp_init_lock, )
REX_WITH_HINT(omp_init_lock, _)
REX_WITH_HINT(omp_init_nest_lock, )
REX_WITH_HINT(omp_init_nest_lock, _)

#else

/* gfortran calls these for 8-byte arguments, and libomp has none of them. An old one also lacks
 * some of the routines themselves. */
#define REX_WIDE_SETTER(name)           \
  __attribute__((weak)) void name(int); \
  REX_DEFINE_HIDDEN(void, name##_8_, (const rex_long *value)) { name((int)*value); }

REX_WIDE_SETTER(omp_set_default_device)
REX_WIDE_SETTER(omp_set_num_threads)
REX_WIDE_SETTER(omp_set_num_teams)
REX_WIDE_SETTER(omp_set_teams_thread_limit)
REX_WIDE_SETTER(omp_set_max_active_levels)
REX_WIDE_SETTER(omp_set_dynamic)
REX_WIDE_SETTER(omp_set_nested)

#endif

#endif
