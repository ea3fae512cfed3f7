// Fortran's arrays and character variables: views with their own bounds, and storage for them.
//
// Views do not carry `const`. The Fortran compiler has already checked what may be written, and
// it lets read-only data be passed to a dummy argument that has no stated intent.

#pragma once

#ifndef REX_INLINE
#define REX_INLINE __device__ __forceinline__
#endif

#ifndef REX_BUFFER_BYTES
#define REX_BUFFER_BYTES 512
#endif

namespace rex {

using Index = long;

// One dimension of an array. Without a stride, its elements follow those of the dimension before.
struct Dim {
    Index lower, extent, stride;
    bool strided;

    REX_INLINE constexpr Dim(Index lower, Index extent)
        : lower(lower), extent(extent), stride(0), strided(false) {}
    REX_INLINE constexpr Dim(Index lower, Index extent, Index stride)
        : lower(lower), extent(extent), stride(stride), strided(true) {}
};

// The dimension `lower:upper`.
REX_INLINE constexpr Dim bounds(Index lower, Index upper) {
    return {lower, upper < lower ? 0 : upper - lower + 1};
}

// The dimension `lower:*`.
REX_INLINE constexpr Dim assumed_size(Index lower) { return {lower, -1}; }

// The subscript `j + 1_ix` is `j + 1`. With the constant kept apart, a neighbour's address is a
// stride away from the element's own, and needs no multiplication.
struct Distance {
    Index steps;
};

struct Shifted {
    Index from, steps;

    REX_INLINE constexpr Shifted(Index from, Index steps = 0) : from(from), steps(steps) {}
    REX_INLINE constexpr explicit operator Index() const { return from + steps; }
};

REX_INLINE constexpr Shifted operator+(Index from, Distance by) { return {from, by.steps}; }
REX_INLINE constexpr Shifted operator-(Index from, Distance by) { return {from, -by.steps}; }

// The subscript `:`.
struct All {};

// The subscript `first:last:step`.
struct Range {
    Index first, last, step;

    REX_INLINE Range(Index first, Index last, Index step = 1)
        : first(first), last(last), step(step) {}

    REX_INLINE Index count() const {
        const Index count = (last - first + step) / step;
        return count < 0 ? 0 : count;
    }
};

template <class Subscript> constexpr int keeps_dimension = 0;
template <> inline constexpr int keeps_dimension<All> = 1;
template <> inline constexpr int keeps_dimension<Range> = 1;

// The numbers from zero to a rank, for a fold over the dimensions. A loop would do as well, but one
// in each element's address doubles the optimiser's time for a large kernel.
template <int... D> struct Axes {};
template <int Rank, int... D> struct CountDown : CountDown<Rank - 1, Rank - 1, D...> {};
template <int... D> struct CountDown<0, D...> { using type = Axes<D...>; };
template <int Rank> using AxesOf = typename CountDown<Rank>::type;

// A column-major array that lives elsewhere. It has no data if it is absent or unallocated.
template <class T, int Rank> struct Array {
    T *data;
    Index lower[Rank], extent[Rank];
    Index stride[Rank]; // in elements

    REX_INLINE Array() : data(nullptr), lower(), extent(), stride() {}

    template <class... Dims>
    REX_INLINE Array(const T *first, Dim leading, Dims... others) : data(const_cast<T *>(first)) {
        static_assert(1 + sizeof...(others) == Rank);
        arrange(AxesOf<Rank>{}, leading, Dim(others)...);
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... indices) const {
        static_assert(sizeof...(indices) == Rank);
        return element(AxesOf<Rank>{}, Shifted(indices)...);
    }

    REX_INLINE Index size() const {
        Index count = 1;
        for (int d = 0; d < Rank; d++) count *= extent[d];
        return count;
    }

    // Dimensions count from one, as in Fortran.
    REX_INLINE Index size(int dim) const { return extent[dim - 1]; }
    REX_INLINE Index first(int dim) const { return lower[dim - 1]; }
    REX_INLINE Index last(int dim) const { return lower[dim - 1] + extent[dim - 1] - 1; }
    REX_INLINE Index lbound(int dim) const { return size(dim) == 0 ? 1 : first(dim); }
    REX_INLINE Index ubound(int dim) const { return size(dim) == 0 ? 0 : last(dim); }

    REX_INLINE bool is_contiguous() const {
        Index next = 1;
        bool contiguous = true;
        for (int d = 0; d < Rank; d++) {
            contiguous = contiguous && (stride[d] == next || extent[d] == 1);
            next *= extent[d];
        }
        return contiguous || next == 0;
    }

    // An element by its place in array element order, from zero.
    REX_INLINE T &flat(Index place) const {
        if (Rank > 1 && is_contiguous()) return data[place];
        Index offset = 0;
        for (int d = 0; d < Rank - 1; d++) {
            offset += place % extent[d] * stride[d];
            place /= extent[d];
        }
        return data[offset + place * stride[Rank - 1]];
    }

    REX_INLINE void fill(const T &value) const {
        for (Index place = 0; place < size(); place++) flat(place) = value;
    }

    // A contiguous array with the same bounds.
    REX_INLINE Array like(T *storage) const {
        Array other = *this;
        other.data = storage;
        Index next = 1;
        for (int d = 0; d < Rank; d++) {
            other.stride[d] = next;
            next *= extent[d];
        }
        return other;
    }

    // The same elements with other lower bounds, which are 1 if none are given.
    template <class... Indices> REX_INLINE Array rebased(Indices... bounds) const {
        const Index given[Rank] = {Index(bounds)...};
        Array other = *this;
        for (int d = 0; d < Rank; d++) other.lower[d] = sizeof...(bounds) == 0 ? 1 : given[d];
        return other;
    }

    // The elements of a contiguous or one-dimensional array, in another shape.
    template <class... Dims> REX_INLINE Array<T, sizeof...(Dims)> reshaped(Dims... dims) const {
        Array<T, sizeof...(Dims)> other(data, dims...);
        if (Rank == 1) {
            for (Index &each : other.stride) each *= stride[0];
        }
        return other;
    }

    template <class... Subscripts> REX_INLINE auto section(Subscripts... subscripts) const {
        Array<T, (keeps_dimension<Subscripts> + ...)> part;
        part.data = data;
        int from = 0, to = 0;
        (narrow(part, from++, to, subscripts), ...);
        return part;
    }

    // One field of each element. The field's size must divide the element's.
    template <class Field, class Record>
    REX_INLINE Array<Field, Rank> member(Field Record::*field) const {
        static_assert(sizeof(T) % sizeof(Field) == 0);
        Array<Field, Rank> part;
        part.data = &(data->*field);
        for (int d = 0; d < Rank; d++) {
            part.lower[d] = 1;
            part.extent[d] = extent[d];
            part.stride[d] = stride[d] * Index(sizeof(T) / sizeof(Field));
        }
        return part;
    }

  private:
    template <int... D, class... Dims> REX_INLINE void arrange(Axes<D...>, Dims... dims) {
        Index next = 1;
        ((lower[D] = dims.lower, extent[D] = dims.extent, stride[D] = dims.strided ? dims.stride : next,
          next = stride[D] * extent[D]),
         ...);
    }

    template <int... D, class... At> REX_INLINE T &element(Axes<D...>, At... at) const {
        Index offset = 0, shift = 0;
        ((offset += (at.from - lower[D]) * stride[D], shift += at.steps * stride[D]), ...);
        return data[offset + shift];
    }

    template <class Part> REX_INLINE void narrow(Part &part, int from, int &, Index index) const {
        part.data += (index - lower[from]) * stride[from];
    }

    template <class Part> REX_INLINE void narrow(Part &part, int from, int &to, All) const {
        part.lower[to] = 1;
        part.extent[to] = extent[from];
        part.stride[to++] = stride[from];
    }

    template <class Part> REX_INLINE void narrow(Part &part, int from, int &to, Range range) const {
        part.data += (range.first - lower[from]) * stride[from];
        part.lower[to] = 1;
        part.extent[to] = range.count();
        part.stride[to++] = stride[from] * range.step;
    }
};

// A character variable that lives elsewhere. It has no data if it is absent.
struct Chars {
    char *data;
    Index length;

    REX_INLINE constexpr Chars() : data(nullptr), length(0) {}
    REX_INLINE constexpr Chars(const char *data, Index length)
        : data(const_cast<char *>(data)), length(length) {}
    template <Index Size>
    REX_INLINE constexpr Chars(const char (&literal)[Size]) : Chars(literal, Size - 1) {}
};

REX_INLINE void lack_heap(const char *what, Index bytes) {
    printf("rex: the device heap has no room for %s of %ld bytes; raise REX_HEAP_SIZE\n", what, bytes);
    __trap();
}

// Elements on the device heap. Without room for them, it says `what` they are and stops the kernel.
template <class T> REX_INLINE T *allocate(Index count, const char *what = "a private array") {
    void *const memory = malloc((count < 1 ? 1 : count) * sizeof(T));
    if (!memory) lack_heap(what, count * Index(sizeof(T)));
    return static_cast<T *>(memory);
}

// One thread's storage for a number of elements that is known only at run time, where it has no
// rex::Stack to take them from. `Bytes` of them fit in place, and more go on the heap.
template <class T, Index Bytes = REX_BUFFER_BYTES> class Buffer {
    static constexpr Index capacity = Bytes / sizeof(T);

    Index count;
    T *heap = nullptr;
    alignas(T) mutable char stack[capacity ? capacity * sizeof(T) : 1];

  public:
    REX_INLINE explicit Buffer(Index count) : count(count) {
        if (count > capacity) heap = allocate<T>(count);
    }

    REX_INLINE Buffer(Buffer &&other) : count(other.count), heap(other.heap) {
        if (!heap && count > 0) memcpy(stack, other.stack, count * sizeof(T));
        other.heap = nullptr;
    }

    REX_INLINE ~Buffer() {
        if (heap) free(heap);
    }

    REX_INLINE T *data() const { return heap ? heap : reinterpret_cast<T *>(stack); }
};

} // namespace rex

REX_INLINE constexpr rex::Distance operator""_ix(unsigned long long steps) { return {rex::Index(steps)}; }
