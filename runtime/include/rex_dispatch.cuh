// Choices among the types and procedures that the program had when it was linked. Each is known by
// its address on the host.

#pragma once

#include "rex_descriptor.cuh"

namespace rex {

using Identity = unsigned long;

// The place of `given` among the targets, from 1. If it is none of them, the program stops.
template <class... Targets> REX_INLINE int which(Identity given, const char *unknown, Targets... targets) {
    [[maybe_unused]] int place = 0;
    int found = 0;
    ((place++, found = found == 0 && given == targets ? place : found), ...);
    if (found == 0) {
        printf(unknown);
        __trap();
    }
    return found;
}

// The strides of a polymorphic array's view are in bytes, since its elements may be larger than a `T`.
template <class T, int Rank, bool Contiguous>
REX_INLINE Array<T, Rank> by_bytes(const gfortran::Descriptor<T, Rank, Contiguous> &component) {
    Array<T, Rank> array = component.view();
    for (int d = 0; d < Rank; d++) array.stride[d] = component.dims[d].stride * component.span;
    return array;
}

template <class T, int Rank, bool Contiguous>
REX_INLINE Array<T, Rank> by_bytes(const flang::Descriptor<T, Rank, Contiguous> &component) {
    Array<T, Rank> array = component.view();
    for (int d = 0; d < Rank; d++) array.stride[d] = component.dims[d].stride_bytes;
    return array;
}

template <class T, int Rank, class... Indices>
REX_INLINE T &element(const Array<T, Rank> &polymorphic, Indices... indices) {
    const Index at[] = {Index(indices)...};
    Index bytes = 0;
    for (int d = 0; d < Rank; d++) bytes += (at[d] - polymorphic.lower[d]) * polymorphic.stride[d];
    return *reinterpret_cast<T *>(reinterpret_cast<char *>(polymorphic.data) + bytes);
}

// A polymorphic array under another declared type.
template <class Relative, class T, int Rank>
REX_INLINE Array<Relative, Rank> class_array(const Array<T, Rank> &polymorphic, Index unit = 1) {
    Array<Relative, Rank> array;
    array.data = reinterpret_cast<Relative *>(polymorphic.data);
    for (int d = 0; d < Rank; d++) {
        array.lower[d] = polymorphic.lower[d];
        array.extent[d] = polymorphic.extent[d];
        array.stride[d] = polymorphic.stride[d] / unit;
    }
    return array;
}

// The same as a plain array of its dynamic type.
template <class Dynamic, class T, int Rank>
REX_INLINE Array<Dynamic, Rank> type_array(const Array<T, Rank> &polymorphic) {
    return class_array<Dynamic>(polymorphic, sizeof(Dynamic));
}

} // namespace rex
