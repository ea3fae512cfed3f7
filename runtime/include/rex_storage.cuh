// Arrays that own their elements, and the temporaries that passing an argument can need.

#pragma once

#include "rex_array.cuh"
#include "rex_stack.cuh"
#include "rex_team_room.cuh"

namespace rex {

template <Index... Bounds> constexpr Index element_count = 1;
template <Index Lower, Index Upper, Index... Others>
constexpr Index element_count<Lower, Upper, Others...> =
    (Upper < Lower ? 0 : Upper - Lower + 1) * element_count<Others...>;

// An array that is held in place, as a component is. Each dimension has a lower and upper bound.
template <class T, Index... Bounds> struct Fixed {
    T data[element_count<Bounds...> ? element_count<Bounds...> : 1];

    REX_INLINE auto view() const {
        constexpr int rank = sizeof...(Bounds) / 2;
        const Index limits[] = {Bounds...};
        Array<T, rank> array;
        for (int d = 0; d < rank; d++) {
            array.lower[d] = limits[2 * d];
            array.extent[d] = bounds(limits[2 * d], limits[2 * d + 1]).extent;
        }
        return array.like(const_cast<T *>(data));
    }

    template <class... Indices> REX_INLINE T &operator()(Indices... at) const {
        return view()(at...);
    }
};

// An array of one thread whose bounds are known only at run time.
template <class T, int Rank, class Storage = Buffer<T>> class Automatic {
    Array<T, Rank> shape;
    Storage storage;

  public:
    template <class... Dims>
    REX_INLINE explicit Automatic(Dim leading, Dims... others)
        : shape(nullptr, leading, others...), storage(shape.size()) {}

    template <class... Dims>
    REX_INLINE Automatic(Stack &stack, Dims... dims)
        : shape(nullptr, dims...), storage(stack, shape.size()) {}

    REX_INLINE Array<T, Rank> view() const { return shape.like(storage.data()); }
};

template <class T, int Rank> using Stacked = Automatic<T, Rank, StackBuffer<T>>;
template <class T, int Rank> using TeamArray = Automatic<T, Rank, TeamBuffer<T>>;

enum Direction { copy_in, copy_in_out };

// Stores an element of a copy back. A callee without an intent may only have read data that other
// threads read too.
template <class T> REX_INLINE void store_if_changed(T &element, const T &copy) {
    const char *left = reinterpret_cast<const char *>(&element);
    const char *right = reinterpret_cast<const char *>(&copy);
    for (Index at = 0; at < Index(sizeof(T)); at++) {
        if (left[at] != right[at]) return void(element = copy);
    }
}

// An array's elements next to each other, for a dummy argument that needs them so. It copies only
// if they are not already.
template <class T, int Rank, class Storage = Buffer<T, 512>> class Packed {
    Array<T, Rank> actual;
    Direction direction;
    bool copies;
    Storage storage;

  public:
    REX_INLINE Packed(Array<T, Rank> actual, Direction direction)
        : actual(actual), direction(direction), copies(actual.data && !actual.is_contiguous()),
          storage(copies ? actual.size() : 0) {
        gather();
    }

    REX_INLINE Packed(Stack &stack, Array<T, Rank> actual, Direction direction)
        : actual(actual), direction(direction), copies(actual.data && !actual.is_contiguous()),
          storage(stack, copies ? actual.size() : 0) {
        gather();
    }

    REX_INLINE ~Packed() {
        if (!copies || direction == copy_in) return;
        for (Index at = 0; at < actual.size(); at++) store_if_changed(actual.flat(at), storage.data()[at]);
    }

    REX_INLINE Array<T, Rank> view() const {
        return actual.like(copies ? storage.data() : actual.data);
    }

  private:
    REX_INLINE void gather() {
        if (!copies) return;
        for (Index at = 0; at < actual.size(); at++) storage.data()[at] = actual.flat(at);
    }
};

template <class T, int Rank>
Packed(Stack &, Array<T, Rank>, Direction) -> Packed<T, Rank, StackBuffer<T>>;

// The same for a call that the whole block makes, whose threads share the copy and the copying.
template <class T, int Rank> class TeamPacked {
    Array<T, Rank> actual;
    Direction direction;
    TeamBuffer<T> storage;

  public:
    REX_INLINE TeamPacked(Array<T, Rank> actual, Direction direction)
        : actual(actual), direction(direction), storage(actual.size(), actual.data && !actual.is_contiguous()) {
        if (!storage.data()) return;
        for (Index at = threadIdx.x; at < actual.size(); at += blockDim.x) storage.data()[at] = actual.flat(at);
    }

    REX_INLINE ~TeamPacked() {
        if (!storage.data() || direction == copy_in) return;
        __syncthreads();
        for (Index at = threadIdx.x; at < actual.size(); at += blockDim.x) {
            store_if_changed(actual.flat(at), storage.data()[at]);
        }
    }

    REX_INLINE Array<T, Rank> view() const { return actual.like(storage.data() ? storage.data() : actual.data); }
};

// A pointer component as a view that a callee can change, until the end of the statement.
template <class Descriptor> struct Associated {
    Descriptor &descriptor;
    decltype(descriptor.view()) current;

    REX_INLINE explicit Associated(Descriptor &descriptor)
        : descriptor(descriptor), current(descriptor.view()) {}

    REX_INLINE ~Associated() {
        const auto before = descriptor.view();
        bool same = before.data == current.data;
        for (int d = 0; d < int(sizeof before.lower / sizeof(Index)); d++) {
            same = same && before.lower[d] == current.lower[d] &&
                   before.extent[d] == current.extent[d] && before.stride[d] == current.stride[d];
        }
        if (!same) descriptor.point_to(current);
    }

    REX_INLINE auto &view() { return current; }
};

// A variable that holds a value until the end of the statement.
template <class T> REX_INLINE T &copy(const T &value, T &&variable = T()) {
    variable = value;
    return variable;
}

// Read-only data, for a dummy argument that has no stated intent.
template <class T> REX_INLINE T &unqualified(const T &variable) {
    return const_cast<T &>(variable);
}

// An object as one of a type that its own extends, or as the extension that it is known to be.
template <class Relative, class T> REX_INLINE Relative &as(const T &object) {
    return *reinterpret_cast<Relative *>(const_cast<T *>(&object));
}

} // namespace rex
