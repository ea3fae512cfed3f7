// Fortran's numeric intrinsics, where C has no function or operator that does the same.

#pragma once

#include "rex_array.cuh"
#include "rex_traits.cuh"

namespace rex {

// `base**exponent` for an integer exponent, by repeated squaring.
template <class T, class Exponent> REX_INLINE T power(T base, Exponent exponent) {
    if constexpr (is_integer<T>) {
        if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    T result = exponent % 2 != 0 ? base : T(1);
    for (Exponent left = exponent / 2; left != 0; left /= 2) {
        base = base * base;
        if (left % 2 != 0) result = result * base;
    }
    return exponent < 0 && !is_integer<T> ? T(T(1) / result) : result;
}

template <class T> REX_INLINE T abs(T a) { return a < 0 ? -a : a; }
template <class T> REX_INLINE T sign(T a, T b) { return b < 0 ? -rex::abs(a) : rex::abs(a); }
template <class T> REX_INLINE T dim(T x, T y) { return x > y ? x - y : 0; }

template <class T, class... Others> REX_INLINE T max(T a, T b, Others... others) {
    if constexpr (sizeof...(others) > 0) {
        return rex::max(rex::max(a, b), others...);
    } else if constexpr (is_integer<T>) {
        return a < b ? b : a;
    } else {
        return ::fmax(a, b);
    }
}

template <class T, class... Others> REX_INLINE T min(T a, T b, Others... others) {
    if constexpr (sizeof...(others) > 0) {
        return rex::min(rex::min(a, b), others...);
    } else if constexpr (is_integer<T>) {
        return b < a ? b : a;
    } else {
        return ::fmin(a, b);
    }
}

// The remainder that has the sign of `p`.
template <class T> REX_INLINE T modulo(T a, T p) {
    T rest;
    if constexpr (is_integer<T>) {
        rest = a % p;
    } else {
        rest = ::fmod(a, p);
        if (rest == 0) return ::copysign(rest, p);
    }
    return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}

template <class T> constexpr int digits = sizeof(T) == 4 ? 24 : 53;
template <class T> constexpr int min_exponent = sizeof(T) == 4 ? -125 : -1021;

template <class T> REX_INLINE bool isnan(T x) { return x != x; }
template <class T> REX_INLINE bool ieee_is_finite(T x) { return ::fabs(x) < T(INFINITY); }

template <class T> REX_INLINE int exponent(T x) {
    int power = 0;
    ::frexp(x, &power);
    return ieee_is_finite(x) ? power : 0x7fffffff;
}

template <class T> REX_INLINE T fraction(T x) {
    int power;
    return ieee_is_finite(x) ? ::frexp(x, &power) : T(NAN);
}

template <class T> REX_INLINE T scale(T x, int i) { return ::scalbn(x, i); }
template <class T> REX_INLINE T set_exponent(T x, int i) { return scale(fraction(x), i); }
template <class T> REX_INLINE T rrspacing(T x) { return scale(::fabs(fraction(x)), digits<T>); }

template <class T> REX_INLINE T spacing(T x) {
    if (!ieee_is_finite(x)) return T(NAN);
    const int least = min_exponent<T> - 1;
    return scale(T(1), x == 0 ? least : rex::max(exponent(x) - digits<T>, least));
}

template <class T, class Direction> REX_INLINE T nearest(T x, Direction s) {
    return ::nextafter(x, s < 0 ? -T(INFINITY) : T(INFINITY));
}

template <class T> REX_INLINE T erfc_scaled(T x) {
    return sizeof(T) == 4 ? ::erfcxf(x) : ::erfcx(x);
}

} // namespace rex
