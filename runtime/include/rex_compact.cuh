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

    template <int... D, class... Dims> REX_INLINE void arrange(Axes<D...>, Dims... dims) {
        unsigned next = 1;
        ((narrow_lower[D] = dims.lower, narrow_stride[D] = dims.strided ? unsigned(dims.stride) : next,
          next = unsigned(narrow_stride[D]) * unsigned(dims.extent)),
         ...);
    }

    template <int... D, class... At> REX_INLINE T &element(Axes<D...>, At... at) const {
        int offset = 0, shift = 0;
        ((offset += (at.from - narrow_lower[D]) * narrow_stride[D], shift += at.steps * narrow_stride[D]), ...);
        return this->data[offset + shift];
    }

  public:
    template <class... Dims>
    REX_INLINE Compact(const T *first, Dim leading, Dims... others)
        : Array<T, Rank>(first, Dim{leading.lower, leading.extent}, others...) {
        arrange(AxesOf<Rank>{}, Dim{leading.lower, leading.extent}, Dim(others)...);
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        static_assert(sizeof...(indices) == Rank);
        return element(AxesOf<Rank>{}, NarrowSubscript(indices)...);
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
        return element(AxesOf<Rank>{}, NarrowSubscript(indices)...);
    }

  private:
    template <int... D, class... At> REX_INLINE T &element(Axes<D...>, At... at) const {
        int offset = 0, shift = 0;
        ((offset += at.from * stride[D], shift += at.steps * stride[D]), ...);
        return origin[offset + shift];
    }
};

template <class T, class... Strides>
REX_INLINE Component<T, 1 + sizeof...(Strides)> component(T *origin, Strides... strides) {
    return {origin, strides...};
}

// NVRTC takes no generic lambda, which could do this.
template <class Fast, class Locate> struct EitherWay {
    bool is_fast;
    Fast fast;
    Locate descriptor;

    template <class... Indices> REX_INLINE auto &operator()(Indices... indices) const {
        return is_fast ? fast(indices...) : descriptor().at(indices...);
    }
};

template <class Fast, class Locate>
REX_INLINE EitherWay<Fast, Locate> either_way(bool is_fast, Fast fast, Locate descriptor) {
    return {is_fast, fast, descriptor};
}

} // namespace rex

// `name(i, j)` is an element of a component. The first kernel of a pair finds it from the parameters
// that are listed, and the general one from the descriptor.
#define REX_COMPONENT(name, descriptor, ...)                                                       \
    const auto name = rex::either_way(rex_fast, rex::component(__VA_ARGS__),                       \
                                      [&]() __attribute__((always_inline)) -> auto & { return descriptor; })
