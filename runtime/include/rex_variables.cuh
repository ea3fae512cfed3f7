// How variables reach a kernel, and how private copies of them are made.

#pragma once

#ifndef __CUDACC_RTC__
#include <new>
#endif

#include "rex_compact.cuh"
#include "rex_team_room.cuh"
#include "rex_traits.cuh"

namespace rex {

// C's `flag++` and `flag--` on a `bool`.
REX_INLINE bool step_after(bool &flag, int by) {
    const bool before = flag;
    flag += by;
    return before;
}

// `__builtin_ctz`, which CUDA lacks.
REX_INLINE int trailing_zeros(unsigned long long bits) { return __ffsll(bits) - 1; }

// glibc's `isinf`.
REX_INLINE int sign_of_infinity(double x) { return isinf(x) ? (x < 0 ? -1 : 1) : 0; }

// A value in the type that GCC gives a bit-field of this width.
template <class T> REX_INLINE long low_bits(int bits, T value) {
    return long(value) & long((1UL << bits) - 1);
}
template <class T> REX_INLINE long signed_low_bits(int bits, T value) {
    return long((unsigned long)value << (64 - bits)) >> (64 - bits);
}

// A bound that the kernel never asks for, and is not given.
constexpr Index unused = 0;

// A kernel parameter. libomptarget gives each one eight bytes, whatever its type.
template <class T> struct Slot {
    unsigned long bits;

    REX_INLINE T value() const {
        Stage<T> stage;
        memcpy(stage.bytes, &bits, sizeof(T));
        return stage.value();
    }
};

// The parameter for a scalar that another name may write, if it has a device copy. One that is
// declared `REX_IN_PLACE` has an address without being copied to the stack.
template <class T> union InPlace {
    unsigned long bits;
    T value;

    REX_INLINE T &unless(T *mapped) const { return *(mapped ? mapped : const_cast<T *>(&value)); }
};

#if __CUDA_ARCH__ >= 700
#define REX_IN_PLACE __grid_constant__
#else
#define REX_IN_PLACE
#endif

// A C array whose lengths are known only at run time. Subscripts work as they do in C.
template <class T, int Levels> struct Rows {
    T *data;
    Index length[Levels];

    REX_INLINE Index row_size() const {
        Index count = 1;
        for (int level = 1; level < Levels; level++) count *= length[level];
        return count;
    }

    REX_INLINE Index size() const { return length[0] * row_size(); }

    REX_INLINE Rows like(T *storage) const {
        Rows other = *this;
        other.data = storage;
        return other;
    }

    REX_INLINE Rows<T, Levels - 1> operator[](Index index) const {
        Rows<T, Levels - 1> row;
        row.data = data + index * row_size();
        for (int level = 1; level < Levels; level++) row.length[level - 1] = length[level];
        return row;
    }

    REX_INLINE Rows<T, Levels - 1> operator*() const { return (*this)[0]; }
};

template <class T> struct Rows<T, 1> {
    T *data;
    Index length[1];

    REX_INLINE Index size() const { return length[0]; }
    REX_INLINE Rows like(T *storage) const { return {storage, {length[0]}}; }
    REX_INLINE operator T *() const { return data; }
};

// The storage of a compound literal, which C keeps until the end of the block.
template <class T> struct Literal : Stage<T> {
    REX_INLINE T &set(const T &value) {
        memcpy(this->bytes, &value, sizeof(T));
        return this->value();
    }
};

// The elements of a variable-length array that the thread which declares it may share.
template <class T> class Allocation {
    T *heap = nullptr;

  public:
    REX_INLINE ~Allocation() { release(); }

    REX_INLINE T *allocate(Index count) { return heap = TeamRoom::allocate<T>(count, "an array"); }

    // Storage for an array of constant size, as a reference to it.
    template <class Reference> REX_INLINE Reference as() {
        return reinterpret_cast<Reference>(*(heap = rex::allocate<T>(sizeof(Reference), "an array")));
    }

    REX_INLINE void release() {
        if (heap) TeamRoom::release((void *)heap);
        heap = nullptr;
    }
};

// `count` values from `first` on, as the elements under any dimensions that they have.
template <class T> REX_INLINE Array<Plain<Element<T>>, 1> span(T *first, Index count) {
    const Index elements = first ? count * Index(sizeof(T) / sizeof(Element<T>)) : 0;
    return {(Plain<Element<T>> *)first, Dim{0, elements}};
}

// `count` elements or rows of a C array, from `first` on.
template <class T> REX_INLINE auto stretch(T &first, Index count) { return span(&first, count); }

template <class T, int Levels> REX_INLINE auto stretch(Rows<T, Levels> &&first, Index count) {
    return span(first.data, count * first.size());
}

// The elements from the lowest to the highest of several stretches of one array.
template <class T, class... Others> REX_INLINE Array<T, 1> hull(Array<T, 1> one, Others... others) {
    const Array<T, 1> parts[] = {one, others...};
    T *begin = one.data, *end = begin;
    for (const auto &part : parts) {
        if (part.data < begin) begin = part.data;
        if (part.data + part.size() > end) end = part.data + part.size();
    }
    return span(begin, end - begin);
}

// The elements of any variable, as something with `size()` and `flat(i)`.
template <class T> REX_INLINE Array<Plain<Element<T>>, 1> elements(const T &variable) {
    return {(Plain<Element<T>> *)&variable, Dim{0, Index(sizeof(T) / sizeof(Element<T>))}};
}

template <class T, int Rank> REX_INLINE Array<T, Rank> elements(const Array<T, Rank> &array) {
    return array.data ? array : Array<T, Rank>();
}

template <class T, int Rank> REX_INLINE Array<T, Rank> elements(const Compact<T, Rank> &array) {
    return elements(Array<T, Rank>(array));
}

template <class T, int Levels> REX_INLINE auto elements(const Rows<T, Levels> &rows) {
    return span(rows.data, rows.size());
}

REX_INLINE Array<char, 1> elements(const Chars &text) { return span(text.data, text.length); }

// Runs the default constructor of a variable in shared memory.
template <class T> REX_INLINE void construct(T &variable) {
    for (Index i = 0; i < Index(sizeof(T) / sizeof(Element<T>)); i++) new ((Element<T> *)&variable + i) Element<T>();
}

// Makes it the value that a function returns, with no copy between.
template <class T, class Value> REX_INLINE void construct(T &variable, Value value) {
    new ((void *)&variable) T(value());
}

// Runs its destructor at the end of the scope, which the whole block reaches.
template <class T> class TeamLifetime {
    T &variable;

  public:
    REX_INLINE explicit TeamLifetime(T &variable) : variable(variable) {}

    REX_INLINE ~TeamLifetime() {
        using Object = Element<T>;
        if constexpr (!__has_trivial_destructor(Object)) {
            __syncthreads();
            for (Index i = sizeof(T) / sizeof(Object); is_main() && i-- > 0;) ((Object *)&variable)[i].~Object();
            __syncthreads();
        }
    }
};

template <class To, class From> REX_INLINE void copy_elements(const To &to, const From &from) {
    const auto target = elements(to);
    const auto source = elements(from);
    for (Index i = 0; i < source.size(); i++) target.flat(i) = source.flat(i);
}

// The same for arrays that the whole block reaches, and whose threads all call it.
template <class To, class From> REX_INLINE void copy_together(const To &to, const From &from) {
    const auto target = elements(to);
    const auto source = elements(from);
    __syncthreads();
    for (Index i = threadIdx.x; i < source.size(); i += blockDim.x) target.flat(i) = source.flat(i);
    __syncthreads();
}

// `copyprivate`: every thread of the team gets the elements that its thread 0 has.
template <class Variable> REX_INLINE void broadcast_elements(const Team &team, const Variable &variable) {
    const auto all = elements(variable);
    for (Index i = 0; i < all.size(); i++) broadcast(team, all.flat(i));
    team.barrier();
}

// A name for a private copy of a section, which takes the subscripts that the original takes.
template <class Row, class T> REX_INLINE Row *relocated(Row *original, const T *section, const T *copy) {
    return (Row *)((const char *)copy - ((const char *)section - (const char *)original));
}

template <class T, int Levels>
REX_INLINE Rows<T, Levels> relocated(Rows<T, Levels> original, const T *section, const T *copy) {
    return original.like(relocated(original.data, section, copy));
}

} // namespace rex
