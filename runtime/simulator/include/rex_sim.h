// Lets g++ compile a CUDA file, unchanged, for the simulator. It is passed with -include.
#pragma once

// libclang reads this file too, to check what a CUDA file means. It needs nothing that is for speed.
#ifndef __clang__
#include "rex_sim_checks.h"
// A user's `__forceinline__` function may recurse, which this attribute does not allow.
#define REX_INLINE inline __attribute__((always_inline))
#endif

#define __CUDACC__ 1
#define REX_ON_SIMULATOR 1
#define __host__
#define __device__
#define __constant__
#define __managed__
#define __global__ __attribute__((used))
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) assert(condition)
// The simulator supplies the storage behind thread-local variables. No shared variable is as
// large as this alignment, so an overrun of one lands in a gap.
#define __shared__ thread_local __attribute__((aligned(65536)))

// C++17's special functions are not device code, and would take most of the compile time.
#include <bits/c++config.h>
#undef _GLIBCXX_USE_STD_SPEC_FUNCS
#define _GLIBCXX_USE_STD_SPEC_FUNCS 0

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REX_SIM_INLINE static inline __attribute__((always_inline))

struct uint3 {
  unsigned x, y, z;
};

namespace rex_sim {
using u64 = unsigned long long;

// These numbers are repeated in src/kernel/{atomic,barrier,warp}.rs.
enum Atomic { Add, AddReal, Exchange, Min, Max, MinSigned, MaxSigned, And, Or, Xor, Inc, Dec, Cas };
enum Scope { Block, Device };
enum Barrier { Sync, SyncCount, SyncAnd, SyncOr, Unaligned };
enum Collective { SyncWarp, Ballot, Any, All, Shuffle, ShuffleUp, ShuffleDown, ShuffleXor };

#pragma GCC visibility push(default)
extern "C" {
u64 __rex_sim_atomic(void *address, size_t size, Atomic, Scope, u64 operand, u64 expected);
void __rex_sim_fence(Scope);
unsigned __rex_sim_barrier(Barrier, unsigned id, bool predicate);
u64 __rex_sim_collective(Collective, unsigned mask, u64 value, unsigned lane, unsigned width);
void __rex_sim_load_read_only(const void *address, size_t size);
void __rex_sim_load_read_only4(const void *address);
void __rex_sim_load_read_only8(const void *address);
void *__wrap_memcpy(void *to, const void *from, size_t size);
void __rex_sim_load_coherent(const void *address, size_t size);
size_t __rex_sim_take_stack(size_t size);
__attribute__((const)) char *__rex_sim_dynamic_shared();
__attribute__((const)) unsigned __rex_sim_dynamic_shared_size();
void __rex_sim_sleep();
long long __rex_sim_clock();
[[noreturn]] void __rex_sim_trap();
int __rex_sim_printf(const char *format, __builtin_va_list);
}
#pragma GCC visibility pop

template <class To, class From> REX_SIM_INLINE To cast(From from) {
  union {
    u64 zero;
    From from;
    To to;
  } bits = {0};
  bits.from = from;
  return bits.to;
}

template <class T> __attribute__((no_sanitize_thread, noinline)) T unchecked(const T *address) {
  return *address;
}
template <class T> REX_SIM_INLINE T unchecked_word(const T *address) {
  T value;
  if constexpr (__is_same(T, double)) {
    asm volatile("movsd %1, %0" : "=x"(value) : "m"(*address));
  } else {
    asm volatile("mov %1, %0" : "=r"(value) : "m"(*address));
  }
  return value;
}

template <class Word> REX_SIM_INLINE void *copy_word(void *to, const void *from) {
  struct __attribute__((packed)) Unaligned {
    Word word;
  };
  ((Unaligned *)to)->word = ((const Unaligned *)from)->word;
  return to;
}
} // namespace rex_sim

#ifndef __clang__
// A copy that only changes a value's type leaves it in its register.
extern "C" inline __attribute__((always_inline, gnu_inline)) void *memcpy(void *to, const void *from, size_t size) noexcept {
  if (__builtin_constant_p(size) && size == 4) return rex_sim::copy_word<unsigned>(to, from);
  if (__builtin_constant_p(size) && size == 8) return rex_sim::copy_word<rex_sim::u64>(to, from);
  return rex_sim::__wrap_memcpy(to, from, size);
}
#endif

#pragma GCC visibility push(hidden)
extern const uint3 threadIdx asm("__rex_sim_thread_index");
extern const uint3 blockIdx asm("__rex_sim_block_index");
extern const uint3 blockDim asm("__rex_sim_block_size");
extern const uint3 gridDim asm("__rex_sim_grid_size");
#pragma GCC visibility pop
constexpr int warpSize = 32;

extern "C" __attribute__((weak, no_sanitize_thread)) int __wrap_printf(const char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  int count = rex_sim::__rex_sim_printf(format, arguments);
  __builtin_va_end(arguments);
  return count;
}

#undef alloca
#define alloca(size) __builtin_alloca(rex_sim::__rex_sim_take_stack(size))

// Barriers and fences

REX_SIM_INLINE void __syncthreads() { __rex_sim_barrier(rex_sim::Sync, 0, false); }
REX_SIM_INLINE int __syncthreads_count(int p) { return __rex_sim_barrier(rex_sim::SyncCount, 0, p); }
REX_SIM_INLINE int __syncthreads_and(int p) { return !__rex_sim_barrier(rex_sim::SyncAnd, 0, !p); }
REX_SIM_INLINE int __syncthreads_or(int p) { return !!__rex_sim_barrier(rex_sim::SyncOr, 0, p); }
REX_SIM_INLINE void __barrier_sync(unsigned id) { __rex_sim_barrier(rex_sim::Unaligned, id, false); }
REX_SIM_INLINE void __threadfence_block() { __rex_sim_fence(rex_sim::Block); }
REX_SIM_INLINE void __threadfence() { __rex_sim_fence(rex_sim::Device); }
REX_SIM_INLINE void __threadfence_system() { __rex_sim_fence(rex_sim::Device); }
REX_SIM_INLINE void __nanosleep(unsigned) { rex_sim::__rex_sim_sleep(); }
REX_SIM_INLINE long long clock64() { return rex_sim::__rex_sim_clock(); }
[[noreturn]] REX_SIM_INLINE void __trap() { rex_sim::__rex_sim_trap(); }

// Warps

REX_SIM_INLINE void __syncwarp(unsigned mask = ~0u) {
  __rex_sim_collective(rex_sim::SyncWarp, mask, 0, 0, 32);
}
REX_SIM_INLINE unsigned __ballot_sync(unsigned mask, int p) {
  return __rex_sim_collective(rex_sim::Ballot, mask, p != 0, 0, 32);
}
REX_SIM_INLINE int __any_sync(unsigned mask, int p) {
  return __rex_sim_collective(rex_sim::Any, mask, p != 0, 0, 32) != 0;
}
REX_SIM_INLINE int __all_sync(unsigned mask, int p) {
  return __rex_sim_collective(rex_sim::All, mask, p == 0, 0, 32) == 0;
}
// CUDA never promises that lanes are converged, and here they never are.
REX_SIM_INLINE unsigned __activemask() {
  return 1u << (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

#define REX_SIM_SHUFFLE(name, kind, T)                                                             \
  REX_SIM_INLINE T name(unsigned mask, T value, unsigned lane, int width = 32) {                   \
    using namespace rex_sim;                                                                       \
    return cast<T>(__rex_sim_collective(kind, mask, cast<u64>(value), lane, width));               \
  }
#define REX_SIM_SHUFFLES(T)                                                                        \
  REX_SIM_SHUFFLE(__shfl_sync, Shuffle, T)                                                         \
  REX_SIM_SHUFFLE(__shfl_up_sync, ShuffleUp, T)                                                    \
  REX_SIM_SHUFFLE(__shfl_down_sync, ShuffleDown, T)                                                \
  REX_SIM_SHUFFLE(__shfl_xor_sync, ShuffleXor, T)
REX_SIM_SHUFFLES(int)
REX_SIM_SHUFFLES(unsigned)
REX_SIM_SHUFFLES(long)
REX_SIM_SHUFFLES(unsigned long)
REX_SIM_SHUFFLES(long long)
REX_SIM_SHUFFLES(unsigned long long)
REX_SIM_SHUFFLES(float)
REX_SIM_SHUFFLES(double)

// Atomics

#define REX_SIM_SCOPES(define, name, ...)                                                          \
  define(name, Device, __VA_ARGS__) define(name##_block, Block, __VA_ARGS__)                       \
  define(name##_system, Device, __VA_ARGS__)
#define REX_SIM_UPDATE(name, scope, kind, T, operand)                                              \
  REX_SIM_INLINE T name(T *address, T value) {                                                     \
    using namespace rex_sim;                                                                       \
    return cast<T>(__rex_sim_atomic(address, sizeof(T), kind, scope, cast<u64>(operand), 0));      \
  }
#define REX_SIM_CAS(name, scope, T)                                                                \
  REX_SIM_INLINE T name(T *address, T expected, T value) {                                         \
    using namespace rex_sim;                                                                       \
    return __rex_sim_atomic(address, sizeof(T), Cas, scope, cast<u64>(value), cast<u64>(expected));\
  }
#define REX_SIM_ATOMIC(name, kind, T) REX_SIM_SCOPES(REX_SIM_UPDATE, name, kind, T, value)
#define REX_SIM_BIT_ATOMICS(T)                                                                     \
  REX_SIM_ATOMIC(atomicAnd, And, T)                                                                \
  REX_SIM_ATOMIC(atomicOr, Or, T)                                                                  \
  REX_SIM_ATOMIC(atomicXor, Xor, T)
#define REX_SIM_INTEGER_ATOMICS(T, least, greatest)                                                \
  REX_SIM_BIT_ATOMICS(T)                                                                           \
  REX_SIM_ATOMIC(atomicAdd, Add, T)                                                                \
  REX_SIM_ATOMIC(atomicExch, Exchange, T)                                                          \
  REX_SIM_ATOMIC(atomicMin, least, T)                                                              \
  REX_SIM_ATOMIC(atomicMax, greatest, T)                                                           \
  REX_SIM_SCOPES(REX_SIM_CAS, atomicCAS, T)
REX_SIM_INTEGER_ATOMICS(int, MinSigned, MaxSigned)
REX_SIM_INTEGER_ATOMICS(unsigned, Min, Max)
REX_SIM_INTEGER_ATOMICS(unsigned long long, Min, Max)
REX_SIM_BIT_ATOMICS(long long)
REX_SIM_ATOMIC(atomicMin, MinSigned, long long)
REX_SIM_ATOMIC(atomicMax, MaxSigned, long long)
REX_SIM_ATOMIC(atomicAdd, AddReal, float)
REX_SIM_ATOMIC(atomicAdd, AddReal, double)
REX_SIM_ATOMIC(atomicExch, Exchange, float)
REX_SIM_ATOMIC(atomicInc, Inc, unsigned)
REX_SIM_ATOMIC(atomicDec, Dec, unsigned)
REX_SIM_SCOPES(REX_SIM_UPDATE, atomicSub, Add, int, 0u - value)
REX_SIM_SCOPES(REX_SIM_UPDATE, atomicSub, Add, unsigned, 0u - value)
REX_SIM_CAS(atomicCAS, Device, unsigned short)

// Loads and stores with cache hints

template <class T> REX_SIM_INLINE T __ldg(const T *address) {
  if constexpr ((sizeof(T) == 4 || sizeof(T) == 8) && !__is_class(T)) {
    (sizeof(T) == 4 ? rex_sim::__rex_sim_load_read_only4 : rex_sim::__rex_sim_load_read_only8)(address);
    return rex_sim::unchecked_word(address);
  } else {
    rex_sim::__rex_sim_load_read_only(address, sizeof(T));
    return rex_sim::unchecked(address);
  }
}
template <class T> REX_SIM_INLINE T __ldcg(const T *address) {
  rex_sim::__rex_sim_load_coherent(address, sizeof(T));
  return rex_sim::unchecked(address);
}
template <class T> REX_SIM_INLINE T __ldcv(const T *address) { return __ldcg(address); }
template <class T> REX_SIM_INLINE T __ldca(const T *address) { return *address; }
template <class T> REX_SIM_INLINE T __ldcs(const T *address) { return *address; }
template <class T, class U> REX_SIM_INLINE void __stcg(T *address, U value) { *address = value; }
template <class T, class U> REX_SIM_INLINE void __stcs(T *address, U value) { *address = value; }

extern "C" __attribute__((visibility("default"))) int __rex_sim_space(const void *address);
REX_SIM_INLINE unsigned __isGlobal(const void *address) { return __rex_sim_space(address) == 0; }
REX_SIM_INLINE unsigned __isShared(const void *address) { return __rex_sim_space(address) == 1; }
REX_SIM_INLINE unsigned __isLocal(const void *address) { return __rex_sim_space(address) == 2; }

// Bits

REX_SIM_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
REX_SIM_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
REX_SIM_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
REX_SIM_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
REX_SIM_INLINE int __ffs(int x) { return __builtin_ffs(x); }
REX_SIM_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
REX_SIM_INLINE unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
REX_SIM_INLINE unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
REX_SIM_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
REX_SIM_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (rex_sim::u64)a * b >> 32; }
REX_SIM_INLINE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
REX_SIM_INLINE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

#define REX_SIM_CAST(name, To, From)                                                               \
  REX_SIM_INLINE To name(From x) { return rex_sim::cast<To>(x); }
REX_SIM_CAST(__float_as_int, int, float)
REX_SIM_CAST(__float_as_uint, unsigned, float)
REX_SIM_CAST(__int_as_float, float, int)
REX_SIM_CAST(__uint_as_float, float, unsigned)
REX_SIM_CAST(__double_as_longlong, long long, double)
REX_SIM_CAST(__longlong_as_double, double, long long)
REX_SIM_INLINE int __double2loint(double x) { return __double_as_longlong(x); }
REX_SIM_INLINE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
REX_SIM_INLINE double __hiloint2double(int high, int low) {
  return __longlong_as_double((rex_sim::u64)high << 32 | (unsigned)low);
}

// Mathematics that CUDA has beyond libm

#define REX_SIM_MIN_MAX(T, A, B)                                                                   \
  REX_SIM_INLINE T min(A a, B b) { return (T)a < (T)b ? a : b; }                                   \
  REX_SIM_INLINE T max(A a, B b) { return (T)a > (T)b ? a : b; }
#define REX_SIM_INTEGER_MIN_MAX(T)                                                                 \
  REX_SIM_MIN_MAX(T, T, T)                                                                         \
  REX_SIM_MIN_MAX(unsigned T, unsigned T, unsigned T)                                              \
  REX_SIM_MIN_MAX(unsigned T, T, unsigned T)                                                       \
  REX_SIM_MIN_MAX(unsigned T, unsigned T, T)
REX_SIM_INTEGER_MIN_MAX(int)
REX_SIM_INTEGER_MIN_MAX(long)
REX_SIM_INTEGER_MIN_MAX(long long)

#define REX_SIM_REAL_MIN_MAX(A, B)                                                                 \
  REX_SIM_INLINE auto min(A a, B b) { return fmin((decltype(a + b))a, (decltype(a + b))b); }       \
  REX_SIM_INLINE auto max(A a, B b) { return fmax((decltype(a + b))a, (decltype(a + b))b); }
REX_SIM_REAL_MIN_MAX(float, float)
REX_SIM_REAL_MIN_MAX(float, double)
REX_SIM_REAL_MIN_MAX(double, float)
REX_SIM_REAL_MIN_MAX(double, double)

REX_SIM_INLINE float __fdividef(float a, float b) { return a / b; }

#define REX_SIM_MATH(T, f, letter)                                                                 \
  REX_SIM_INLINE T rsqrt##f(T x) { return 1 / sqrtl(x); }                                          \
  REX_SIM_INLINE T rcbrt##f(T x) { return 1 / cbrtl(x); }                                          \
  REX_SIM_INLINE T erfcx##f(T x) {                                                                 \
    long double y = x, r = 1 / (2 * y * y);                                                        \
    if (y < 100) return expl(y * y) * erfcl(y);                                                    \
    return (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))) / (y * sqrtl(M_PIl));                 \
  }                                                                                                \
  REX_SIM_INLINE T normcdf##f(T x) { return erfcl(-x * M_SQRT1_2l) / 2; }                          \
  REX_SIM_INLINE T __##letter##add_rn(T a, T b) { return a + b; }                                  \
  REX_SIM_INLINE T __##letter##sub_rn(T a, T b) { return a - b; }                                  \
  REX_SIM_INLINE T __##letter##mul_rn(T a, T b) { return a * b; }                                  \
  REX_SIM_INLINE T __##letter##div_rn(T a, T b) { return a / b; }                                  \
  REX_SIM_INLINE T __##letter##sqrt_rn(T x) { return sqrt##f(x); }                                 \
  REX_SIM_INLINE T __fma##f##_rn(T a, T b, T c) { return fma##f(a, b, c); }
REX_SIM_MATH(float, f, f)
REX_SIM_MATH(double, , d)
