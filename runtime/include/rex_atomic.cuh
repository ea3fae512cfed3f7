// `atomic`, `critical` and locks.
//
// CUDA's atomics are relaxed. A lock orders memory with a fence after it is taken and before it
// is given back, which is the release and acquire pattern of the PTX memory model.

#pragma once

#include "rex_operators.cuh"
#include "rex_team.cuh"

namespace rex {

REX_INLINE bool try_lock(int &lock) {
    if (atomicCAS(&lock, 0, 1) != 0) return false;
    __threadfence();
    return true;
}

REX_INLINE void lock(int &lock) {
    // Waiting threads only read, and back off, so that the holder gets the memory system.
    for (unsigned pause = 32; !try_lock(lock);) {
        do {
            __nanosleep(pause);
            if (pause < 16384) pause *= 2;
        } while (*(volatile int *)&lock != 0);
    }
}

REX_INLINE void unlock(int &lock) {
    __threadfence();
    atomicExch(&lock, 0);
}

// Holds a lock until the end of the scope.
class Critical {
    int &held;
    const bool is_needed;

  public:
    REX_INLINE explicit Critical(int &lock, bool is_needed = true) : held(lock), is_needed(is_needed) {
        if (is_needed) rex::lock(held);
    }
    REX_INLINE ~Critical() {
        if (is_needed) unlock(held);
    }
};

// The lock of the `critical` constructs whose name has this hash.
template <unsigned long Name> __device__ int critical_lock;

// Locks for values that no atomic instruction can hold.
template <class = void> __device__ int wide_locks[64];

template <class To, class From> REX_INLINE To same_bits(From from) {
    Stage<To> to;
    memcpy(to.bytes, &from, sizeof(To));
    return to.value();
}

template <class T> constexpr bool fits_word = sizeof(T) <= 8 && alignof(T) == sizeof(T);

// Atomic instructions are undefined on a thread's own memory, where no other thread can interfere.
template <class T> REX_INLINE bool is_private(T &x) { return __isLocal((const void *)&x); }

template <class T> struct Change {
    T before, after;
};

// Replaces `x` by `change(x)` in one step.
template <class T, class Function> REX_INLINE Change<T> modify(T &x, Function change) {
    if (is_private(x)) {
        const T before = x;
        return {before, x = change(before)};
    }
    if constexpr (fits_word<T>) {
        // A value of one or two bytes is swapped along with its neighbours in the word.
        using Word = Choose<sizeof(T) == 8, unsigned long long, unsigned>;
        const unsigned offset = sizeof(T) < 4 ? (unsigned long)&x % 4 : 0, shift = 8 * offset;
        Word *word = (Word *)((char *)&x - offset);
        const Word mask = Word(Unsigned<T>(~0ull)) << shift;
        Word seen = Word(*(volatile Unsigned<T> *)&x) << shift;
        for (;;) {
            const T before = same_bits<T>(Unsigned<T>(seen >> shift)), after = change(before);
            const Word wanted = (seen & ~mask) | Word(same_bits<Unsigned<T>>(after)) << shift;
            const Word found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
            if (found == seen) return {before, after};
            seen = found;
        }
    } else {
        const Critical guard(wide_locks<>[(unsigned long)&x / 16 % 64]);
        const T before = x;
        return {before, x = change(before)};
    }
}

template <class X> REX_INLINE Plain<X> atomic_read(X &x) {
    using T = Plain<X>;
    if constexpr (fits_word<T>) {
        return same_bits<T>(Unsigned<T>(*(const volatile Unsigned<T> *)&x));
    } else {
        return modify(const_cast<T &>(x), [](T value) { return value; }).before;
    }
}

template <class X, class Value> REX_INLINE Change<Plain<X>> atomic_swap(X &x, Value value) {
    using T = Plain<X>;
    return modify(const_cast<T &>(x), [=](T) { return T(value); });
}

template <class X, class Value> REX_INLINE void atomic_write(X &x, Value value) {
    using T = Plain<X>;
    if constexpr (fits_word<T>) {
        *(volatile Unsigned<T> *)&x = same_bits<Unsigned<T>>(T(value));
    } else {
        atomic_swap(x, value);
    }
}

// Ends a thread's copy of a variable, which started as `before`. Any thread's change may be the last.
template <class X, class T> REX_INLINE void store_change(X &original, T before, T now) {
    bool is_kept = true;
    if constexpr (fits_word<T>) {
        is_kept = same_bits<Unsigned<T>>(before) == same_bits<Unsigned<T>>(now);
    } else {
        for (unsigned i = 0; i < sizeof(T); i++) is_kept &= ((const char *)&before)[i] == ((const char *)&now)[i];
    }
    if (!is_kept) atomic_write(original, now);
}

// Whether one instruction gives what `x = x op operand` does in the source language.
template <class Operator, class T, class Operand> REX_INLINE constexpr bool has_instruction() {
    constexpr bool adds = is_same<Operator, Sum> || is_same<Operator, Difference>;
    if constexpr (is_real<T> && (is_real<Operand> || is_integer<Operand>)) {
        return adds && is_same<decltype(T() + Operand()), T>;
    } else if constexpr (is_integer<T> && is_integer<Operand> && sizeof(T) >= 4 && fits_word<T>) {
        constexpr bool bitwise = is_same<Operator, BitAnd> || is_same<Operator, BitOr> || is_same<Operator, BitXor>;
        constexpr bool extreme = is_same<Operator, Min> || is_same<Operator, Max>;
        return adds || bitwise || (extreme && is_same<decltype(T() + Operand()), T>);
    } else {
        return false;
    }
}

template <class Operator, class T> REX_INLINE T instruction(T &x, T operand) {
    using Bits = Choose<is_real<T>, T, Unsigned<T>>;
    Bits *bits = (Bits *)&x;
    if constexpr (is_same<Operator, Sum>) {
        return T(atomicAdd(bits, Bits(operand)));
    } else if constexpr (is_same<Operator, Difference>) {
        return T(atomicAdd(bits, -Bits(operand)));
    } else if constexpr (is_same<Operator, BitAnd>) {
        return T(atomicAnd(bits, Bits(operand)));
    } else if constexpr (is_same<Operator, BitOr>) {
        return T(atomicOr(bits, Bits(operand)));
    } else if constexpr (is_same<Operator, BitXor>) {
        return T(atomicXor(bits, Bits(operand)));
    } else {
        using Ordered = Choose<(T(-1) < T(1)), Signed<T>, Unsigned<T>>;
        Ordered *ordered = (Ordered *)&x;
        return T(is_same<Operator, Min> ? atomicMin(ordered, Ordered(operand))
                                        : atomicMax(ordered, Ordered(operand)));
    }
}

// `Min` or `Max` of two numbers that are no NaNs. Their bits are ordered as integers, in reverse for
// negative ones.
template <class Operator, class T> REX_INLINE T extreme(T &x, T operand) {
    const Signed<T> bits = same_bits<Signed<T>>(operand);
    if (bits >= 0) return same_bits<T>(instruction<Operator>((Signed<T> &)x, bits));
    using Opposite = Choose<is_same<Operator, Min>, Max, Min>;
    return same_bits<T>(instruction<Opposite>((Unsigned<T> &)x, Unsigned<T>(bits)));
}

template <class Operator, class X, class Operand>
REX_INLINE Change<Plain<X>> atomic_update(X &x, Operand operand) {
    using T = Plain<X>;
    T &target = const_cast<T &>(x);
    const auto change = [=](T value) { return T(Operator::apply(value, operand)); };
    if constexpr (has_instruction<Operator, T, Operand>()) {
        if (!is_private(target)) {
            const T before = instruction<Operator>(target, T(operand));
            return {before, change(before)};
        }
    }
    constexpr bool lowers = is_same<Operator, Min> || is_same<Operator, MinNumber>;
    if constexpr (is_real<T> && (lowers || is_same<Operator, Max> || is_same<Operator, MaxNumber>)) {
        // Most operands change nothing, and the others need no loop of compare-and-swap.
        if (!is_private(target)) {
            T before = atomic_read(target);
            if (before == before) {
                if (change(before) != before) before = extreme<Choose<lowers, Min, Max>>(target, T(operand));
                return {before, change(before)};
            }
        }
    }
    return modify(target, change);
}

template <class Operator, class T, class Operand> REX_INLINE void own_update(T &x, Operand operand) {
    x = T(Operator::apply(x, operand));
}

// Whether all lanes of the warp are here together, with the same number. They need not be.
REX_INLINE bool is_warp_wide(long number) {
    return __activemask() == ~0u && __all_sync(~0u, number == __shfl_sync(~0u, number, 0));
}

// Gives each lane of a whole warp the combination of all their values.
template <class T, class Combine> REX_INLINE T over_warp(T value, Combine combine) {
#pragma unroll 1
    for (int distance = 16; distance > 0; distance /= 2) value = combine(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

// A sum to which a warp adds once. nvcc does the same for integers by itself.
template <class Operator, class X, class Operand> REX_INLINE void warp_update(X &x, Operand operand) {
    auto term = decltype(Plain<X>() + operand)(operand);
    if (!is_private(x) && is_warp_wide((long)&x)) {
        term = over_warp(term, [](decltype(term) a, decltype(term) b) { return a + b; });
        if (thread_in_block() % 32 != 0) return;
    }
    atomic_update<Operator>(x, term);
}

template <class T> struct Comparison {
    T before, after;
    bool equal;
};

// `if (x == expected) x = desired`.
template <class X, class Expected, class Desired>
REX_INLINE Comparison<Plain<X>> atomic_compare(X &x, Expected expected, Desired desired) {
    using T = Plain<X>;
    const auto change = modify(const_cast<T &>(x), [=](T now) { return now == expected ? T(desired) : now; });
    return {change.before, change.after, change.before == expected};
}

} // namespace rex
