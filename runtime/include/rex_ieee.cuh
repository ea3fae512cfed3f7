// The functions of `ieee_arithmetic` that C's library lacks.

#pragma once

#include "rex_array.cuh"

namespace rex {

// The values of `ieee_class_type`, as both host compilers number them.
enum IeeeClass {
    ieee_signaling_nan = 1,
    ieee_quiet_nan,
    ieee_negative_inf,
    ieee_negative_normal,
    ieee_negative_subnormal,
    ieee_negative_zero,
    ieee_positive_zero,
    ieee_positive_subnormal,
    ieee_positive_normal,
    ieee_positive_inf,
};

template <class T, class Word, int Fraction> struct IeeeFormat {
    using Bits = Word;
    static constexpr Word sign = Word(1) << (8 * sizeof(T) - 1), least_normal = Word(1) << Fraction;
    static constexpr Word infinity = sign - least_normal, quiet = least_normal / 2;

    static REX_INLINE Word bits(T value) {
        Word word;
        return memcpy(&word, &value, sizeof word), word;
    }

    static REX_INLINE T value(Word word) {
        T number;
        return memcpy(&number, &word, sizeof word), number;
    }
};

template <class T> struct Ieee;
template <> struct Ieee<float> : IeeeFormat<float, unsigned, 23> {};
template <> struct Ieee<double> : IeeeFormat<double, unsigned long, 52> {};

template <class T> REX_INLINE bool ieee_signbit(T x) { return Ieee<T>::bits(x) & Ieee<T>::sign; }

template <class T> REX_INLINE unsigned ieee_class(T x) {
    using F = Ieee<T>;
    const auto size = F::bits(x) & ~F::sign;
    if (size > F::infinity) return size & F::quiet ? ieee_quiet_nan : ieee_signaling_nan;
    const int from_zero = (size > 0) + (size >= F::least_normal) + (size == F::infinity);
    return ieee_signbit(x) ? ieee_negative_zero - from_zero : ieee_positive_zero + from_zero;
}

// The standard leaves the normal and subnormal numbers open. These are gfortran's.
template <class T> REX_INLINE T ieee_value(T, int kind) {
    using F = Ieee<T>;
    if (kind == ieee_signaling_nan) return F::value(F::infinity | F::quiet / 2);
    if (kind < ieee_negative_inf || kind > ieee_positive_inf) return F::value(F::infinity | F::quiet);
    const bool is_negative = kind <= ieee_negative_zero;
    const int from_zero = is_negative ? ieee_negative_zero - kind : kind - ieee_positive_zero;
    const typename F::Bits size = from_zero == 0   ? 0
                                  : from_zero == 1 ? F::least_normal / 2
                                  : from_zero == 2 ? F::bits(42)
                                                   : F::infinity;
    return F::value(is_negative ? size | F::sign : size);
}

template <class T> REX_INLINE bool ieee_is_negative(T x) { return x == x && ieee_signbit(x); }

template <class T> REX_INLINE bool ieee_is_normal(T x) {
    const auto size = Ieee<T>::bits(x) & ~Ieee<T>::sign;
    return size == 0 || (Ieee<T>::least_normal <= size && size < Ieee<T>::infinity);
}

template <class T> REX_INLINE bool ieee_unordered(T x, T y) { return x != x || y != y; }

REX_INLINE float ieee_next_up(float x) { return nextafterf(x, ieee_value(x, ieee_positive_inf)); }
REX_INLINE double ieee_next_up(double x) { return nextafter(x, ieee_value(x, ieee_positive_inf)); }
template <class T> REX_INLINE T ieee_next_down(T x) { return -ieee_next_up(-x); }

template <class T, class U> REX_INLINE T ieee_next_after(T x, U y) {
    return x < y ? ieee_next_up(x) : x > y ? ieee_next_down(x) : x == y ? x : T(x + y);
}

template <class T> REX_INLINE T ieee_max_num_mag(T x, T y) {
    return ::fabs(x) > ::fabs(y) ? x : ::fabs(y) > ::fabs(x) ? y : T(::fmax(x, y));
}

template <class T> REX_INLINE T ieee_min_num_mag(T x, T y) {
    return ::fabs(x) < ::fabs(y) ? x : ::fabs(y) < ::fabs(x) ? y : T(::fmin(x, y));
}

} // namespace rex
