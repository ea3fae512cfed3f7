// Arrays of characters whose length is known only at run time.

#pragma once

#include "rex_character.cuh"
#include "rex_compact.cuh"

namespace rex {

// It serves as an Array does. Its elements are views, and it has no storage for new ones.
template <int Rank> struct Strings {
    char *data = nullptr;
    Index length = 0;
    Array<char, Rank> starts; // of the elements

    REX_INLINE Strings() {}
    REX_INLINE Strings(Index length, Array<char, Rank> starts) : data(starts.data), length(length), starts(starts) {}

    template <class... Dims>
    REX_INLINE Strings(const void *first, Index length, Dim leading, Dims... others)
        : Strings(length, Array<char, Rank>(static_cast<const char *>(first), leading, others...)) {
        for (Index &stride : starts.stride) stride *= length;
    }

    template <Index Length>
    REX_INLINE Strings(const Array<Text<Length>, Rank> &array) : data(reinterpret_cast<char *>(array.data)), length(Length) {
        starts.data = data;
        for (int d = 0; d < Rank; d++) {
            starts.lower[d] = array.lower[d], starts.extent[d] = array.extent[d];
            starts.stride[d] = array.stride[d] * Length;
        }
    }

    template <Index Length>
    REX_INLINE Strings(const Compact<Text<Length>, Rank> &array) : Strings(Array<Text<Length>, Rank>(array)) {}

    // For a dummy argument that states the same length.
    template <Index Length> REX_INLINE operator Array<Text<Length>, Rank>() const {
        Array<Text<Length>, Rank> array;
        array.data = reinterpret_cast<Text<Length> *>(data);
        for (int d = 0; d < Rank; d++) {
            array.lower[d] = starts.lower[d], array.extent[d] = starts.extent[d];
            array.stride[d] = starts.stride[d] / (Length ? Length : 1);
        }
        return array;
    }

    template <class... Indices> REX_INLINE Chars operator()(Indices... at) const { return {&starts(at...), length}; }
    REX_INLINE Chars flat(Index place) const { return {&starts.flat(place), length}; }

    REX_INLINE Index size() const { return starts.size(); }
    REX_INLINE Index size(int dim) const { return starts.size(dim); }
    REX_INLINE Index first(int dim) const { return starts.first(dim); }
    REX_INLINE Index last(int dim) const { return starts.last(dim); }
    REX_INLINE Index lbound(int dim) const { return starts.lbound(dim); }
    REX_INLINE Index ubound(int dim) const { return starts.ubound(dim); }

    REX_INLINE bool is_contiguous() const {
        Index next = length;
        bool contiguous = true;
        for (int d = 0; d < Rank; d++) {
            contiguous = contiguous && (starts.stride[d] == next || starts.extent[d] == 1);
            next *= starts.extent[d];
        }
        return contiguous || next == 0;
    }

    // Its first element, for a dummy argument that takes the others to follow it.
    REX_INLINE Chars sequence() const {
        if (data && !is_contiguous()) {
            printf("rex: an array of characters of run-time length has gaps, and a dummy argument needs none\n");
            __trap();
        }
        return {data, length};
    }

    REX_INLINE Strings packed() const { return sequence(), *this; }

    template <class... Indices> REX_INLINE Strings rebased(Indices... bounds) const {
        return {length, starts.rebased(bounds...)};
    }

    template <class... Subscripts> REX_INLINE auto section(Subscripts... subscripts) const {
        return Strings<(keeps_dimension<Subscripts> + ...)>(length, starts.section(subscripts...));
    }
};

template <int Rank> REX_INLINE Index len(const Strings<Rank> &strings) { return strings.length; }

} // namespace rex
