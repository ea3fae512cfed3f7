// Allocatable and pointer arrays as the host compilers describe them. Components and module
// variables reach the device in this form, with their addresses attached to device memory.

#pragma once

#include "rex_read_only.cuh"

namespace rex {

// nvcc 13.0 can fail on `__isGlobal` of a structure whose first member is a byte. These say so.
template <class T, class = void> constexpr bool starts_with_byte = false;
template <class T> constexpr bool starts_with_byte<T, typename T::rex_starts_with_byte> = true;

// A component's data is in global memory, unless the file's device code allocates components. nvcc
// stops assuming that in a kernel that has `__ldg`.
template <bool Allocated, class T> REX_INLINE T *address(T *data) {
#ifndef REX_ALLOCATES_COMPONENTS
    if constexpr (Allocated && !starts_with_byte<T>) __builtin_assume(__isGlobal(data));
#endif
    return data;
}

// For `a.at(i, j)`, which is `a(i, j)` where the descriptor is in device memory and does not change
// while the kernel runs. Its loads can then leave loops.
template <class Descriptor> REX_INLINE Descriptor steady(const Descriptor &descriptor) {
    const Descriptor copy = ldg(descriptor);
    address<true>(copy.data);
    return copy;
}

namespace gfortran {

template <class T, int Rank, bool Contiguous> struct Descriptor {
    T *data;
    Index offset;
    Index element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    Index span; // the bytes that a stride of one stands for
    struct {
        Index stride, lower, upper;
    } dims[Rank];

    REX_INLINE Index size() const {
        Index count = 1;
        for (int d = 0; d < Rank; d++) count *= bounds(dims[d].lower, dims[d].upper).extent;
        return count;
    }

    REX_INLINE Array<T, Rank> view() const {
        Array<T, Rank> array;
        array.data = address<Contiguous>(data);
        for (int d = 0; d < Rank; d++) {
            array.lower[d] = dims[d].lower;
            array.extent[d] = bounds(dims[d].lower, dims[d].upper).extent;
            array.stride[d] = Contiguous && d == 0 ? 1 : dims[d].stride;
            if (!Contiguous) array.stride[d] = array.stride[d] * span / Index(sizeof(T));
        }
        return array;
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        return element(AxesOf<Rank>{}, Index(indices)...);
    }

    template <int... D, class... At> REX_INLINE T &element(Axes<D...>, At... at) const {
        const Index place = (offset + ... + (at * (Contiguous && D == 0 ? 1 : dims[D].stride)));
        if (Contiguous) return address<Contiguous>(data)[place];
        return *reinterpret_cast<T *>(reinterpret_cast<char *>(data) + place * span);
    }

    template <class... Indices> REX_INLINE T &at(Indices... indices) const { return steady(*this)(indices...); }

    REX_INLINE void point_to(Array<T, Rank> target) {
        data = target.data;
        offset = 0;
        element_bytes = span = sizeof(T);
        rank = Rank;
        for (int d = 0; d < Rank; d++) {
            dims[d] = {target.stride[d], target.lower[d], target.last(d + 1)};
            offset -= target.lower[d] * target.stride[d];
        }
    }
};

template <class T, int Rank> using Allocatable = Descriptor<T, Rank, true>;
template <class T, int Rank> using Pointer = Descriptor<T, Rank, false>;

} // namespace gfortran

namespace flang {

template <class T, int Rank, bool Contiguous> struct Descriptor {
    T *data;
    Index element_bytes;
    int version;
    signed char rank, type, attribute, extra;
    struct {
        Index lower, extent, stride_bytes;
    } dims[Rank];

    REX_INLINE Index size() const {
        Index count = 1;
        for (int d = 0; d < Rank; d++) count *= dims[d].extent;
        return count;
    }

    REX_INLINE Array<T, Rank> view() const {
        Array<T, Rank> array;
        array.data = address<Contiguous>(data);
        for (int d = 0; d < Rank; d++) {
            array.lower[d] = dims[d].lower;
            array.extent[d] = dims[d].extent;
            array.stride[d] = dims[d].stride_bytes / Index(sizeof(T));
        }
        return Contiguous ? array.like(array.data) : array;
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        if (Contiguous) return view()(indices...);
        return element(AxesOf<Rank>{}, Index(indices)...);
    }

    template <int... D, class... At> REX_INLINE T &element(Axes<D...>, At... at) const {
        const Index bytes = (0 + ... + ((at - dims[D].lower) * dims[D].stride_bytes));
        return *reinterpret_cast<T *>(reinterpret_cast<char *>(data) + bytes);
    }

    template <class... Indices> REX_INLINE T &at(Indices... indices) const { return steady(*this)(indices...); }

    REX_INLINE void point_to(Array<T, Rank> target) {
        data = target.data;
        element_bytes = sizeof(T);
        rank = Rank;
        for (int d = 0; d < Rank; d++) {
            dims[d] = {target.lower[d], target.extent[d], target.stride[d] * Index(sizeof(T))};
        }
    }
};

template <class T, int Rank> using Allocatable = Descriptor<T, Rank, true>;
template <class T, int Rank> using Pointer = Descriptor<T, Rank, false>;

} // namespace flang

} // namespace rex
