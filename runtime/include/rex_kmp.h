/* The runtime's interface for C and C++ host code.
 *
 * A construct is a series of calls on one thread. rex_begin opens it, rex_offload decides where
 * it runs, and exactly one of the calls under "Ending a construct" closes it. */
#ifndef REX_KMP_H
#define REX_KMP_H

#pragma GCC system_header

/* Stops a compilation in which a macro has another value than it had when rex made the kernels. */
#define REX_SPELLING(...) #__VA_ARGS__
#define REX_SAME_SPELLING(text, ...) (__builtin_strcmp(REX_SPELLING(__VA_ARGS__), text) == 0)
#if defined __cplusplus && __cplusplus >= 201103L
#define REX_STATIC_ASSERT static_assert
#elif defined __cplusplus
#define REX_STATIC_ASSERT(holds, why) extern char rex_translated_with_other_macros[(holds) ? 1 : -1]
#else
#define REX_STATIC_ASSERT __extension__ _Static_assert
#endif
#define REX_TRANSLATED_WITH(name, text) \
  REX_STATIC_ASSERT(REX_SAME_SPELLING(text, name), "rex translated this file with -D" #name "=" text)

#ifdef __cplusplus
extern "C" {
#endif

/* Addresses travel as integers, so that no qualifier is discarded and no compiler takes the
 * variable for read. Macros of the functions' own names convert them. */
typedef __UINTPTR_TYPE__ rex_address;
typedef __SIZE_TYPE__ rex_size;
typedef __INT64_TYPE__ rex_long;

struct rex_kernel;

/* Starts the devices and loads the device code, unless REX_INIT is "lazy". Every other entry
 * point does so when it has to. */
void rex_offload_init(void);
/* Unloads the device code. rex never inserts this call, and no construct may follow it. */
void rex_offload_fini(void);

/* Opening a construct */

enum {
  REX_IN,
  REX_INOUT,
  REX_MUTEXINOUTSET,
  REX_INOUTSET,
  REX_ALL_MEMORY,
#ifdef __clang__
  REX_DEPOBJ = 6
#else
  REX_DEPOBJ = 5
#endif
};

void rex_begin(const char *, const char *, int); /* file, procedure, line */
void rex_device(rex_long);
void rex_nowait(void);
void rex_depend(int, rex_address);
#define rex_depend(kind, item) rex_depend(kind, (rex_address)(item))
/* Whether the construct goes to a device, given the value of its if clause. List items and
 * parameters follow only if it does. */
int rex_offload(int);

/* List items */

enum {
  REX_ALLOC = 0, /* also release */
  REX_TO = 1,
  REX_FROM = 2,
  REX_TOFROM = 3,
  REX_DELETE = 4,
  REX_ALWAYS = 8,
  REX_CLOSE = 16,
  REX_PRESENT = 32,
  REX_IMPLICIT = 64,
  REX_MEMBER = 128,    /* shares an allocation with the other members of its base */
  REX_UNWRITTEN = 256, /* the kernel does not write it */
  REX_POINTERS = 512,  /* its allocation may hold pointers */
  REX_PRIVATE = 1024,  /* is not mapped, but gives the components of a REX_COPY parameter */
  REX_COPIED = 2048,   /* for a component: each thread may copy it to the heap */
  /* An item is reached if another overlaps it, or a pointer that is translated leads into it. */
  REX_IF_REACHED = 4096,        /* is mapped only then */
  REX_BACK_IF_REACHED = 8192,   /* is copied back only then */
  REX_BACK_IF_WRITABLE = 16384, /* is not copied back into read-only memory */
  REX_ALONE_IF_REACHED = 32768  /* the kernel then gets one thread */
};

/* Adds an item: its name, map type, the address of the array or structure that it is part of,
 * its own address, and its size. Items that overlap are merged. */
void rex_map(const char *, unsigned, rex_address, rex_address, rex_long);
#define rex_map(name, type, base, begin, bytes) \
  rex_map(name, type, (rex_address)(base), (rex_address)(begin), (rex_long)(bytes))
/* Gives the last item an outer dimension: a count, and a stride in bytes. */
void rex_repeat(rex_long, rex_long);
#define rex_repeat(count, stride) rex_repeat((rex_long)(count), (rex_long)(stride))
/* Attaches the pointer at this address to the last item, if the pointer is mapped. */
void rex_attach(rex_address);
#define rex_attach(pointer) rex_attach((rex_address)(pointer))
/* Points the device variable of this name, from a link clause, at the last item. */
void rex_attach_global(const char *);

enum {
  REX_EMBEDDED,      /* records that lie in their owner */
  REX_ALLOCATABLE,   /* mapped with its owner */
  REX_POINTER,       /* a descriptor, attached if its target is present */
  REX_TARGET,        /* a descriptor whose target is mapped implicitly, in both directions */
  REX_PLAIN_POINTER, /* attached if its target is present, and otherwise copied like any value */
  REX_KEPT,          /* bytes of the host's that no copy back changes, as no descriptor's are */
  REX_AGAIN          /* the components of an earlier record: the offset is the index of its first */
};

/* Follows a component of the last item's records: its kind, level, offset, size, rank and element
 * size. A component at level n + 1 belongs to the last one at level n. REX_UNWRITTEN,
 * REX_POINTERS and REX_COPIED may be added to the kind. */
void rex_component(int, rex_size, rex_size, rex_size, rex_size, rex_size);
/* The kernel may write allocatable components that no item leads to. */
void rex_writes_unlisted(void);

/* Kernel parameters, in order */

enum {
  REX_VALUE,          /* its bytes, now */
  REX_CURRENT_VALUE,  /* its bytes, once the dependences are met */
  REX_ADDRESS,        /* the address as it is */
  REX_MAPPED,         /* the address of its device copy, or unchanged if there is none */
  REX_MAPPED_POINTER, /* the same for the address that it holds */
  REX_PRESENT_COPY,   /* the address of its device copy, or null */
  REX_COPY,           /* the address of a private device copy */
  REX_PARTIAL,        /* no parameter: makes room in the scratch memory for a reduction item */
  REX_SCRATCH,
  REX_DEVICE_NUMBER,
  REX_ORIGIN_X,       /* the iteration that a grid starts at, where the loops take several */
  REX_ORIGIN_Y,
  REX_ORIGIN_Z,
  REX_ROOM,           /* the bytes of stack that each thread may take for private arrays */
  REX_TRANSLATED      /* as REX_MAPPED, for the value of a pointer */
};

void rex_pass(int, rex_address, rex_size);
#define rex_pass(way, address, bytes) rex_pass(way, (rex_address)(address), (rex_size)(bytes))
void rex_pass_integer(rex_long);
#define rex_pass_integer(value) rex_pass_integer((rex_long)(value))
/* Passes a variable that may have no address. */
#if defined __cplusplus && __cplusplus >= 201103L
#define REX_COPY_OF(variable) auto rex_copy = variable
#else
#define REX_COPY_OF(variable) __typeof__(variable) rex_copy = variable
#endif
#define rex_pass_value(variable)                     \
  do {                                               \
    REX_COPY_OF(variable);                           \
    rex_pass(REX_VALUE, &rex_copy, sizeof rex_copy); \
  } while (0)

/* The number of elements of an array whose length may be variable. */
#define rex_length(array) (sizeof(array)[0] ? sizeof(array) / sizeof(array)[0] : 0)

/* Launch geometry */

enum { REX_X, REX_Y, REX_Z };

void rex_teams(rex_long);
void rex_threads(rex_long);
void rex_thread_limit(rex_long);
/* A loop along an axis: its first value, its last, and its step. */
void rex_loop(int, rex_long, rex_long, rex_long);
#define rex_loop(axis, first, last, step) \
  rex_loop(axis, (rex_long)(first), (rex_long)(last), (rex_long)(step))
/* The same in unsigned 64 bits. The last value is the sum of a limit and -1, 0 or 1. */
void rex_unsigned_loop(int, rex_size, rex_size, int, rex_long);
#define rex_unsigned_loop(axis, first, limit, to_last, step) \
  rex_unsigned_loop(axis, (rex_size)(first), (rex_size)(limit), to_last, (rex_long)(step))

/* Ending a construct */

void rex_launch(struct rex_kernel *);
/* Waits for the dependences of a region that the host is about to run. */
void rex_fallback(void);
void rex_enter_data(void);
void rex_exit_data(void);
void rex_update(void);
/* A target data region is mapped by the first call, and stays open until the second. */
void rex_data_begin(void);
void rex_data_end(void);

/* In a target data region: the device address of a base, given an address in its mapped part. */
rex_address rex_device_address(rex_address, rex_address);
#define rex_device_address(base, begin) rex_device_address((rex_address)(base), (rex_address)(begin))

/* Device code that the host runs */

#ifdef __cplusplus
typedef bool rex_bool;
#else
__extension__ typedef _Bool rex_bool;
#endif

/* Starts a league, given num_teams, if and thread_limit, with 0 for a count that is left open. If it
 * repeats, rex_next_team is true once for each team, and otherwise once. False ends the league. */
void rex_league(rex_long, int, rex_long, int);
rex_bool rex_next_team(void);
rex_bool rex_is_first_team(void);
/* Starts to deal a loop's passes to the teams, in chunks of this size. Each pass then asks whether
 * it is the current team's. If the league does not repeat, its team becomes the current one. */
void rex_deal(rex_long);
rex_bool rex_takes_pass(void);
/* A number of threads, cut down to the league's limit. */
int rex_within_limit(rex_long);
rex_bool rex_is_thread(rex_long);
int rex_team_size(void);
/* The variable of a loop with one iteration for each thread, which has a private copy of it. */
extern int rex_thread;

/* Variables with a device copy */

/* Gives the host's address and size of the device variable of this name. */
void rex_global(const char *, rex_address, rex_size);
#define rex_global(name, address, bytes) rex_global(name, (rex_address)(address), bytes)
/* Gives the device's copies of that variable the host's value, now or when they are made. */
void rex_send_global(const char *);
/* Has each launch keep that variable's copies in step. The file that defines it gives its address
 * and size. Any file may say that its device code writes it, or that it is a pointer. */
void rex_implicit_global(const char *, rex_address, rex_size, int, int);
#define rex_implicit_global(name, address, bytes, written, pointer) \
  rex_implicit_global(name, (rex_address)(address), bytes, written, pointer)

/* Device memory routines that older versions of GCC do not declare. */
#if !defined(__clang__) && !defined(REX_IMAGE_H)
struct omp_depend_t;
#if __GNUC__ < 13
void *omp_get_mapped_ptr(const void *, int);
int omp_target_is_accessible(const void *, rex_size, int);
int omp_target_memcpy_async(void *, const void *, rex_size, rex_size, rex_size, int, int, int,
                            struct omp_depend_t *);
int omp_target_memcpy_rect_async(void *, const void *, rex_size, int, const rex_size *,
                                 const rex_size *, const rex_size *, const rex_size *,
                                 const rex_size *, int, int, int, struct omp_depend_t *);
#endif
#if __GNUC__ < 16
void *omp_target_memset(void *, int, rex_size, int);
#endif
#endif

#ifdef __cplusplus
}
#define REX_EXTERN extern "C"

/* Gives a variable its value back, after a loop of one pass. */
template <rex_size rex_bytes> struct rex_saved {
  void *rex_variable;
  char rex_value[rex_bytes];
  bool rex_has_run;
  explicit rex_saved(const volatile void *rex_at)
      : rex_variable(const_cast<void *>(rex_at)), rex_has_run(false) {
    __builtin_memcpy(rex_value, rex_variable, rex_bytes);
  }
  ~rex_saved() {
    if (__builtin_memcmp(rex_variable, rex_value, rex_bytes) != 0)
      __builtin_memcpy(rex_variable, rex_value, rex_bytes);
  }
  bool rex_once() { return rex_has_run = !rex_has_run; }
};
#else
#define REX_EXTERN extern
#endif

#endif
