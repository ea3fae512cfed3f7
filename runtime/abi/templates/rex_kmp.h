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

#ifdef __cplusplus
typedef bool rex_bool;
#else
__extension__ typedef _Bool rex_bool;
#endif

struct rex_kernel;

@constants

#ifdef __clang__
enum { REX_DEPOBJ = REX_LLVM_DEPOBJ };
#else
enum { REX_DEPOBJ = REX_GNU_DEPOBJ };
#endif

@routines

/* The variable of a loop with one iteration for each thread, which has a private copy of it. */
extern int rex_thread;

/* Passes a variable that may have no address. */
#if defined __cplusplus && __cplusplus >= 201103L
#define REX_COPY_OF(variable) auto rex_copy = variable
#else
#define REX_COPY_OF(variable) __typeof__(variable) rex_copy = variable
#endif
#define REX_PASS_COPY(way, variable)           \
  do {                                         \
    REX_COPY_OF(variable);                     \
    rex_pass(way, &rex_copy, sizeof rex_copy); \
  } while (0)
#define rex_pass_value(variable) REX_PASS_COPY(REX_VALUE, variable)
#define rex_pass_pointer(variable) REX_PASS_COPY(REX_POINTER_VALUE, variable)

/* Starts a function that may return with work queued, and ends it on every way out. */
#define REX_FRAME_OF_LINE(line) rex_frame_##line
#define REX_FRAME(line) REX_FRAME_OF_LINE(line)
#define REX_AWARE \
  int REX_FRAME(__LINE__) __attribute__((__cleanup__(REX_LEAVE), __unused__)) = rex_enter()
#if defined __cplusplus && defined __EXCEPTIONS
/* std::uncaught_exception, without its header. No handler expects queued work.
 * The references are weak, as a program may have been linked without the C++ library. */
bool rex_is_unwinding() throw() __asm__("_ZSt18uncaught_exceptionv") __attribute__((__weak__));
inline void rex_leave_or_unwind(int *rex_frame) {
  __asm__(".weak __gxx_personality_v0");
  if (rex_is_unwinding && rex_is_unwinding()) rex_wait();
  else rex_leave(rex_frame);
}
#define REX_LEAVE rex_leave_or_unwind
#else
#define REX_LEAVE rex_leave
#endif

/* Ends the innermost data region on every way out of the block that this starts. */
#define REX_DATA_SCOPE(name) int name __attribute__((__cleanup__(rex_end_scope), __unused__)) = 0
static __inline__ __attribute__((__unused__)) void rex_end_scope(int *rex_scope) {
  (void)rex_scope;
  rex_data_end();
}

/* The number of elements of an array whose length may be variable. */
#define rex_length(array) (sizeof(array)[0] ? sizeof(array) / sizeof(array)[0] : 0)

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
