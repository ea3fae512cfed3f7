// Two kernels from one body. The runtime launches `name` if all that it assumes of its arguments
// holds, and otherwise `name_general`, which assumes nothing. In the body, `rex_fast` tells which.
//
// Each parameter is `(type, name)`, or has one of these words between the two:
//
//   REX_APART      a pointer that is `__restrict__` in the first kernel alone
//   REX_ADDRESSED  a parameter whose address the body takes

#pragma once

#include "rex_compact.cuh"
#include "rex_traits.cuh"

#define REX_KERNEL_PAIR(heading, name, parameters)                                                 \
    REX_TWINS(heading, name, parameters, , , name##_body, name##_body)

// The body's `rex_view` is `rex::Compact` in the first kernel, and `rex::Array` in the general one.
#define REX_COMPACT_PAIR(heading, name, parameters)                                                \
    REX_TWINS(heading, name, parameters, REX_VIEW_TEMPLATE, (), name##_body<rex::Compact>,         \
              name##_body<rex::Array>)

#define REX_TWINS(heading, name, parameters, prefix, call, fast, general)                          \
    prefix call static REX_INLINE void name##_body(bool REX_JOIN(REX_BODY_A parameters));          \
    heading name(void *REX_JOIN(REX_FAST_A parameters)) {                                          \
        fast(true REX_JOIN(REX_PASS_A parameters));                                                \
    }                                                                                              \
    heading name##_general(void *REX_JOIN(REX_GENERAL_A parameters)) {                             \
        general(false REX_JOIN(REX_PASS_A parameters));                                            \
    }                                                                                              \
    prefix call static REX_INLINE void name##_body(const bool rex_fast REX_JOIN(REX_BODY_A parameters))

#define REX_VIEW_TEMPLATE() template <template <class, int> class rex_view>

// Two macros take the parameters in turn, and the name of the one that is left over is pasted away.
#define REX_JOIN(...) REX_JOINED(__VA_ARGS__)
#define REX_JOINED(...) __VA_ARGS__##_END
#define REX_BODY_A(...) REX_DECLARE(BODY, __VA_ARGS__) REX_BODY_B
#define REX_BODY_B(...) REX_DECLARE(BODY, __VA_ARGS__) REX_BODY_A
#define REX_FAST_A(...) REX_DECLARE(FAST, __VA_ARGS__) REX_FAST_B
#define REX_FAST_B(...) REX_DECLARE(FAST, __VA_ARGS__) REX_FAST_A
#define REX_GENERAL_A(...) REX_DECLARE(GENERAL, __VA_ARGS__) REX_GENERAL_B
#define REX_GENERAL_B(...) REX_DECLARE(GENERAL, __VA_ARGS__) REX_GENERAL_A
#define REX_PASS_A(type, ...) , REX_LAST(__VA_ARGS__) REX_PASS_B
#define REX_PASS_B(type, ...) , REX_LAST(__VA_ARGS__) REX_PASS_A
#define REX_BODY_A_END
#define REX_BODY_B_END
#define REX_FAST_A_END
#define REX_FAST_B_END
#define REX_GENERAL_A_END
#define REX_GENERAL_B_END
#define REX_PASS_A_END
#define REX_PASS_B_END

#define REX_THIRD(first, second, third, ...) third
#define REX_LAST(...) REX_THIRD(, __VA_ARGS__, __VA_ARGS__, )
#define REX_DECLARE(where, type, ...)                                                              \
    , REX_THIRD(__VA_ARGS__, REX_WITH_WORD, REX_PLAIN, )(where, type, __VA_ARGS__)
#define REX_PLAIN(where, type, name) REX_PLAIN_##where(type) name
#define REX_WITH_WORD(where, type, word, name) word##_##where(type) name

// The kernel's own `__restrict__` holds in the body too. A second one tells the optimiser nothing,
// and costs it a list of all other such parameters at each access.
#define REX_PLAIN_BODY(type) rex::Unrestricted<type>
#define REX_PLAIN_FAST(type) type
#define REX_PLAIN_GENERAL(type) type
#define REX_APART_BODY(type) type
#define REX_APART_FAST(type) type __restrict__
#define REX_APART_GENERAL(type) type
#define REX_ADDRESSED_BODY(type) const type &
#define REX_ADDRESSED_FAST(type) const REX_IN_PLACE type
#define REX_ADDRESSED_GENERAL(type) const REX_IN_PLACE type
