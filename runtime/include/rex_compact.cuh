// A faster view of the arrays that programs usually pass, for the first kernel of a pair.

#pragma once

#include "rex_array.cuh"

namespace rex {

struct NarrowSubscript {
    static constexpr Index margin = 8;

    int from, steps;

    REX_INLINE NarrowSubscript(int index) : from(index), steps(0) {}
    REX_INLINE NarrowSubscript(Shifted index)
        : NarrowSubscript(index, -margin <= index.steps && index.steps <= margin) {}
    REX_INLINE NarrowSubscript(Shifted index, bool near)
        : from(near ? index.from : Index(index)), steps(near ? index.steps : 0) {}
};

// An array whose first stride is 1, and whose elements are found with 32-bit arithmetic. The
// runtime has checked that its lower bounds are within 2^30 of zero, and that its offsets stay
// under 2^30 for subscripts up to `margin` outside its bounds.
template <class T, int Rank> class Compact : public Array<T, Rank> {
    int narrow_lower[Rank], narrow_stride[Rank];

  public:
    template <class... Dims>
    REX_INLINE Compact(const T *first, Dim leading, Dims... others)
        : Array<T, Rank>(first, Dim{leading.lower, leading.extent}, others...) {
        const Dim dims[] = {Dim{leading.lower, leading.extent}, others...};
        unsigned next = 1;
        for (int d = 0; d < Rank; d++) {
            narrow_lower[d] = dims[d].lower;
            narrow_stride[d] = dims[d].strided ? unsigned(dims[d].stride) : next;
            next = unsigned(narrow_stride[d]) * unsigned(dims[d].extent);
        }
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        static_assert(sizeof...(indices) == Rank);
        const NarrowSubscript at[] = {NarrowSubscript(indices)...};
        int offset = 0, shift = 0;
        for (int d = 0; d < Rank; d++) {
            offset += (at[d].from - narrow_lower[d]) * narrow_stride[d];
            shift += at[d].steps * narrow_stride[d];
        }
        return this->data[offset + shift];
    }
};

// A compact component, by the address that all subscripts count from. The runtime has checked that
// its offsets from there stay under 2^31, for subscripts up to `margin` outside its bounds.
template <class T, int Rank> struct Component {
    T *origin;
    int stride[Rank];

    template <class... Strides>
    REX_INLINE Component(T *origin, Strides... strides) : origin(origin), stride{1, int(strides)...} {}

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        const NarrowSubscript at[] = {NarrowSubscript(indices)...};
        int offset = 0, shift = 0;
        for (int d = 0; d < Rank; d++) {
            offset += at[d].from * stride[d];
            shift += at[d].steps * stride[d];
        }
        return origin[offset + shift];
    }
};

template <class T, class... Strides>
REX_INLINE Component<T, 1 + sizeof...(Strides)> component(T *origin, Strides... strides) {
    return {origin, strides...};
}

} // namespace rex

// `name(i, j)` is an element of a component. The first kernel of a pair finds it from the parameters
// that are listed, and the general one from the descriptor.
#define REX_COMPONENT(name, descriptor, ...)                                                       \
    const auto name = [&](auto... rex_at) __attribute__((always_inline)) -> auto & {               \
        return rex_fast ? rex::component(__VA_ARGS__)(rex_at...) : (descriptor).at(rex_at...);     \
    }
