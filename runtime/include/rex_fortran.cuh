// What device code that comes from Fortran needs: its types, its loops and its intrinsics.

#pragma once

#include "rex_array.cuh"
#include "rex_bits.cuh"
#include "rex_character.cuh"
#include "rex_compact.cuh"
#include "rex_complex.cuh"
#include "rex_descriptor.cuh"
#include "rex_ieee.cuh"
#include "rex_message.cuh"
#include "rex_numeric.cuh"
#include "rex_parts.cuh"
#include "rex_storage.cuh"
#include "rex_strings.cuh"

namespace rex {

// Both host compilers store `.true.` as 1.
using Logical2 = short;
using Logical = int;
using Logical8 = long;

// A `do` loop. Its trip count is fixed when it starts, and nothing overflows on the way.
template <class T> class Do {
    using Count = Unsigned<decltype(T() + 0)>;

    T &variable;
    T step;
    Count left; // passes after the current one
    bool running;

  public:
    template <class First, class Last, class Step>
    REX_INLINE Do(T &variable, First from, Last to, Step by) : variable(variable), step(by) {
        const T first = from, last = to;
        variable = first;
        running = step > 0 ? first <= last : first >= last;
        left = step > 0 ? (Count(last) - Count(first)) / Count(step)
                        : (Count(first) - Count(last)) / (0 - Count(step));
    }

    REX_INLINE bool more() const { return running; }

    REX_INLINE void next() {
        variable = T(Count(variable) + Count(step));
        running = left-- != 0;
    }
};

template <class T, class U> REX_INLINE bool associated(const T *pointer, const U *target) {
    return pointer && static_cast<const void *>(pointer) == target;
}

template <class T, int Rank>
REX_INLINE bool associated(const Array<T, Rank> &pointer, const Array<T, Rank> &target) {
    bool same = pointer.data && pointer.data == target.data && pointer.size() > 0;
    for (int d = 0; d < Rank; d++) {
        same = same && pointer.extent[d] == target.extent[d] &&
               (pointer.stride[d] == target.stride[d] || pointer.extent[d] == 1);
    }
    return same;
}

// The addresses from an array's lowest element to the end of its highest.
struct Footprint {
    const char *begin, *end;

    template <class T, int Rank> REX_INLINE Footprint(const Array<T, Rank> &array) {
        const T *low = array.data, *high = array.data + 1;
        for (int d = 0; d < Rank; d++) {
            const Index reach = (array.extent[d] - 1) * array.stride[d];
            if (reach < 0) low += reach;
            if (reach > 0) high += reach;
        }
        begin = reinterpret_cast<const char *>(low);
        end = reinterpret_cast<const char *>(high);
    }
};

// Whether two arrays may have an element in common.
REX_INLINE bool overlap(Footprint one, Footprint other) {
    return one.begin < other.end && other.begin < one.end;
}

REX_INLINE bool c_associated(const void *first, const void *second) {
    return associated(static_cast<const char *>(first), second);
}

template <class T> REX_INLINE void c_f_pointer(void *address, T *&pointer) {
    pointer = static_cast<T *>(address);
}

template <class T, int Rank, class Extent>
REX_INLINE void c_f_pointer(void *address, Array<T, Rank> &pointer, Array<Extent, 1> shape) {
    for (int d = 0; d < Rank; d++) {
        pointer.lower[d] = 1;
        pointer.extent[d] = bounds(1, shape.flat(d)).extent;
    }
    pointer = pointer.like(static_cast<T *>(address));
}

// Gives a `class` object, unless it is absent, the bytes of a fresh one of its dynamic type.
REX_INLINE void renew(void *object, Array<int8_t, 1> mold) {
    if (object) memcpy(object, mold.data, mold.size());
}

// Element `place`, from zero, of the result of `transfer`.
template <class To> REX_INLINE To transfer(Chars source, Index place = 0) {
    To result{};
    const Index size = sizeof result, left = source.length - place * size;
    if (left > 0) memcpy(&result, source.data + place * size, left < size ? left : size);
    return result;
}

template <class To, class From> REX_INLINE To transfer(const From &source, Index place = 0) {
    return transfer<To>(Chars(reinterpret_cast<const char *>(&source), sizeof source), place);
}

// The source is contiguous.
template <class To, class From, int Rank>
REX_INLINE To transfer(const Array<From, Rank> &source, Index place = 0) {
    const Index bytes = source.size() * sizeof(From);
    return transfer<To>(Chars(reinterpret_cast<const char *>(source.data), bytes), place);
}

template <class To, class From, int Rank>
REX_INLINE To transfer(const Compact<From, Rank> &source, Index place = 0) {
    return transfer<To>(Array<From, Rank>(source), place);
}

} // namespace rex
