// Fortran's bit intrinsics. Unlike C's shifts, they are defined for a count of the whole width.

#pragma once

#include "rex_array.cuh"
#include "rex_traits.cuh"

namespace rex {

template <class T> constexpr int bit_size = 8 * sizeof(T);

template <class T> REX_INLINE T shiftl(T i, int shift) {
    return shift < bit_size<T> ? T(Unsigned<T>(i) << shift) : T(0);
}

template <class T> REX_INLINE T shiftr(T i, int shift) {
    return shift < bit_size<T> ? T(Unsigned<T>(i) >> shift) : T(0);
}

template <class T> REX_INLINE T shifta(T i, int shift) {
    return i >> (shift < bit_size<T> ? shift : bit_size<T> - 1);
}

template <class T> REX_INLINE T ishft(T i, int shift) {
    return shift < 0 ? shiftr(i, -shift) : shiftl(i, shift);
}

template <class T> REX_INLINE T maskr(int count) { return ~shiftl(T(-1), count); }
template <class T> REX_INLINE T maskl(int count) { return ~shiftr(T(-1), count); }
template <class T> REX_INLINE T merge_bits(T i, T j, T mask) { return (i & mask) | (j & ~mask); }
template <class T> REX_INLINE bool btest(T i, int pos) { return shiftr(i, pos) & 1; }
template <class T> REX_INLINE T ibset(T i, int pos) { return i | shiftl(T(1), pos); }
template <class T> REX_INLINE T ibclr(T i, int pos) { return i & ~shiftl(T(1), pos); }

template <class T> REX_INLINE T ibits(T i, int pos, int len) {
    return shiftr(i, pos) & maskr<T>(len);
}

template <class T> REX_INLINE T ishftc(T i, int shift, int size = bit_size<T>) {
    const int left = shift < 0 ? shift + size : shift;
    const T field = ibits(i, 0, size);
    return merge_bits(T(shiftl(field, left) | shiftr(field, size - left)), i, maskr<T>(size));
}

template <class T> REX_INLINE T dshiftl(T i, T j, int shift) {
    return shiftl(i, shift) | shiftr(j, bit_size<T> - shift);
}

template <class T> REX_INLINE T dshiftr(T i, T j, int shift) {
    return dshiftl(i, j, bit_size<T> - shift);
}

template <class T> REX_INLINE void mvbits(T from, int frompos, int len, T &to, int topos) {
    to = merge_bits(shiftl(shiftr(from, frompos), topos), to, shiftl(maskr<T>(len), topos));
}

template <class T> REX_INLINE int popcnt(T i) {
    return sizeof(T) == 8 ? __popcll(Unsigned<T>(i)) : __popc(Unsigned<T>(i));
}

template <class T> REX_INLINE int leadz(T i) {
    return sizeof(T) == 8 ? __clzll(i) : __clz(Unsigned<T>(i)) - (32 - bit_size<T>);
}

template <class T> REX_INLINE int poppar(T i) { return popcnt(i) & 1; }
template <class T> REX_INLINE int trailz(T i) { return popcnt(T(~i & (Unsigned<T>(i) - 1))); }

template <class T, class U> REX_INLINE bool blt(T i, U j) {
    return Unsigned<T>(i) < Unsigned<U>(j);
}
template <class T, class U> REX_INLINE bool bgt(T i, U j) { return blt(j, i); }
template <class T, class U> REX_INLINE bool ble(T i, U j) { return !blt(j, i); }
template <class T, class U> REX_INLINE bool bge(T i, U j) { return !blt(i, j); }

} // namespace rex
