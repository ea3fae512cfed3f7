// The items of an output statement.

#pragma once

#include "rex_complex.cuh"
#include "rex_strings.cuh"

// One copy serves all of a kernel's output statements.
#define REX_OUTLINED __device__ __noinline__

namespace rex {

// An array of logicals, whose type alone does not tell it from one of integers.
template <class T, int Rank> struct Logicals {
    Array<T, Rank> array;
};

template <class T, int Rank> REX_INLINE Logicals<T, Rank> logicals(const Array<T, Rank> &array) {
    return {array};
}

// Hands the items of a statement to what lays them out, by their types.
template <class Output> struct Items {
    Output output;

    REX_INLINE void put(signed char value) { output.integer(value, 1); }
    REX_INLINE void put(short value) { output.integer(value, 2); }
    REX_INLINE void put(int value) { output.integer(value, 4); }
    REX_INLINE void put(long value) { output.integer(value, 8); }
    REX_INLINE void put(float value) { output.real(value, 4); }
    REX_INLINE void put(double value) { output.real(value, 8); }
    REX_INLINE void put(bool value) { output.logical(value); }
    REX_INLINE void put(Chars value) { output.text(value); }
    template <class T> REX_INLINE void put(Complex<T> value) { output.complex(value, sizeof(T)); }

    template <class T, int Rank> REX_INLINE void put(const Array<T, Rank> &array) {
#pragma unroll 1
        for (Index at = 0; at < array.size(); at++) put(array.flat(at));
    }

    template <int Rank> REX_INLINE void put(const Strings<Rank> &array) {
#pragma unroll 1
        for (Index at = 0; at < array.size(); at++) put(array.flat(at));
    }

    template <class T, int Rank> REX_INLINE void put(Logicals<T, Rank> all) {
#pragma unroll 1
        for (Index at = 0; at < all.array.size(); at++) put(bool(all.array.flat(at)));
    }
};

} // namespace rex
