// The operators of reductions and atomic updates.
//
// A reduction needs `start(copy, original)` and `combine(into, from)`, which rex also writes for
// each `declare reduction`. An atomic update needs `apply(left, right)`.

#pragma once

#include "rex_array.cuh"
#include "rex_traits.cuh"

namespace rex {

template <class T> REX_INLINE T highest() {
    if constexpr (is_real<T>) {
        return INFINITY;
    } else {
        return T(Unsigned<T>(~0ull) >> (T(-1) < T(1)));
    }
}

template <class T> REX_INLINE T lowest() {
    if constexpr (is_real<T>) {
        return -INFINITY;
    } else {
        return T(T(-1) < T(1) ? ~Unsigned<T>(highest<T>()) : 0);
    }
}

#define REX_APPLY(result)                                                                          \
    template <class A, class B> static REX_INLINE auto apply(A a, B b) { return result; }

#define REX_REDUCTION(Name, result, identity)                                                      \
    struct Name {                                                                                  \
        REX_APPLY(result)                                                                          \
        template <class T> static REX_INLINE void start(T &copy, T &) { copy = identity; }         \
        template <class T> static REX_INLINE void combine(T &into, T &from) {                      \
            into = T(apply(into, from));                                                           \
        }                                                                                          \
    };

REX_REDUCTION(Sum, a + b, T(0))
REX_REDUCTION(Product, a * b, T(1))
REX_REDUCTION(BitAnd, a & b, T(-1))
REX_REDUCTION(BitOr, a | b, T(0))
REX_REDUCTION(BitXor, a ^ b, T(0))
REX_REDUCTION(And, a != A(0) && b != B(0), T(1))
REX_REDUCTION(Or, a != A(0) || b != B(0), T(0))
REX_REDUCTION(Equivalent, !a == !b, T(1))
REX_REDUCTION(NotEquivalent, !a != !b, T(0))
REX_REDUCTION(Min, b < a ? b : a, highest<T>())
REX_REDUCTION(Max, b > a ? b : a, lowest<T>())

struct MinNumber { REX_APPLY(b < a || a != a ? b : a) };
struct MaxNumber { REX_APPLY(b > a || a != a ? b : a) };
struct Difference { REX_APPLY(a - b) };
struct Quotient { REX_APPLY(a / b) };
struct ShiftLeft { REX_APPLY(a << b) };
struct ShiftRight { REX_APPLY(a >> b) };
// `x = operand op x`.
template <class Operator> struct Reversed { REX_APPLY(Operator::apply(b, a)) };

#undef REX_REDUCTION
#undef REX_APPLY

} // namespace rex
