// `allocate`, `deallocate`, and the objects that have allocatable components.
//
// An *allocatable* is a rex::Array, a rex::Chars, a descriptor, or the address of a scalar. A *part*
// is one of those, a record, or records in a rex::Fixed or rex::Objects. `what` says in a message
// which object is meant, and where.

#pragma once

#include "rex_blocks.cuh"
#include "rex_parts.cuh"

namespace rex {

// A file overloads these for its records: one gives the default values, and one visits the same
// parts of two objects.
template <class T> REX_INLINE void rex_default(T &) {}
template <class T, class Visit> REX_INLINE void rex_parts(T &, T &, Visit) {}

// The elements of a variable that is not itself allocatable.
template <class T, int Rank> struct Objects {
    Array<T, Rank> all;
};

template <class T, int Rank> REX_INLINE Objects<T, Rank> objects(const Array<T, Rank> &all) { return {elements(all)}; }

namespace parts {

template <class Part> struct Of {
    static constexpr bool is_allocatable = false;
    static REX_INLINE auto contents(const Part &record) { return span(&record, 1); }
};

template <class T, Index... Bounds> struct Of<Fixed<T, Bounds...>> {
    static constexpr bool is_allocatable = false;
    static REX_INLINE auto contents(const Fixed<T, Bounds...> &array) { return held(array); }
};

template <class T, int Rank> struct Of<Objects<T, Rank>> {
    static constexpr bool is_allocatable = false;
    static REX_INLINE auto contents(const Objects<T, Rank> &variable) { return variable.all; }
};

// `shape` gives an allocatable its bounds, and `dim` tells one of them.
template <class T> struct Of<T *> {
    static constexpr bool is_allocatable = true;
    static constexpr int rank = 0;
    static REX_INLINE auto contents(T *scalar) { return held(scalar); }
    static REX_INLINE T *&data(T *&scalar) { return scalar; }
    static REX_INLINE Index shape(T *&) { return 1; }
    static REX_INLINE Dim dim(T *, int) { return {1, 1}; }
};

template <> struct Of<Chars> {
    static constexpr bool is_allocatable = true;
    static constexpr int rank = 1;
    static REX_INLINE auto contents(const Chars &text) { return elements(text); }
    static REX_INLINE char *&data(Chars &text) { return text.data; }
    static REX_INLINE Index shape(Chars &text, Dim all) { return text.length = all.extent; }
    static REX_INLINE Dim dim(const Chars &text, int) { return {1, text.length}; }
};

template <class T, int Rank> struct Of<Array<T, Rank>> {
    static constexpr bool is_allocatable = true;
    static constexpr int rank = Rank;
    static REX_INLINE auto contents(const Array<T, Rank> &array) { return held(array); }
    static REX_INLINE T *&data(Array<T, Rank> &array) { return array.data; }
    static REX_INLINE Dim dim(const Array<T, Rank> &array, int d) { return {array.lower[d], array.extent[d]}; }

    template <class... Dims> static REX_INLINE Index shape(Array<T, Rank> &array, Dims... dims) {
        return (array = {nullptr, dims...}).size();
    }
};

template <class T, int Rank> struct Of<Compact<T, Rank>> : Of<Array<T, Rank>> {};

template <class Descriptor, class T, int Rank> struct Described {
    static constexpr bool is_allocatable = true;
    static constexpr int rank = Rank;
    static REX_INLINE auto contents(const Descriptor &array) { return held(array); }
    static REX_INLINE T *&data(Descriptor &array) { return array.data; }
    static REX_INLINE Dim dim(const Descriptor &array, int d) { return Of<Array<T, Rank>>::dim(array.view(), d); }

    template <class... Dims> static REX_INLINE Index shape(Descriptor &array, Dims... dims) {
        array.point_to({nullptr, dims...});
        return array.size();
    }
};

template <class T, int Rank, bool Contiguous>
struct Of<gfortran::Descriptor<T, Rank, Contiguous>> : Described<gfortran::Descriptor<T, Rank, Contiguous>, T, Rank> {};
template <class T, int Rank, bool Contiguous>
struct Of<flang::Descriptor<T, Rank, Contiguous>> : Described<flang::Descriptor<T, Rank, Contiguous>, T, Rank> {};

template <class Part> REX_INLINE auto contents(const Part &part) { return Of<Part>::contents(part); }
template <class Part> REX_INLINE auto *&data(const Part &part) { return Of<Part>::data(const_cast<Part &>(part)); }

// Visits the same parts of the same elements. A type may hold itself, so this need not be inlined.
template <class One, class Other, class Visit> __device__ void each(const One &one, const Other &other, Visit visit) {
    for (Index at = 0; at < one.size(); at++) rex_parts(one.flat(at), other.flat(at), visit);
}

template <class T, int Rank> constexpr REX_INLINE bool has_records(const Array<T, Rank> *) { return __is_class(T); }

template <class One, class Other, class Visit> REX_INLINE void inside(const One &one, const Other &other, Visit visit) {
    if constexpr (has_records((decltype(contents(one)) *)nullptr)) each(contents(one), contents(other), visit);
}

template <class Part> REX_INLINE void give_defaults(const Part &part) {
    const auto all = contents(part);
    if constexpr (has_records((decltype(all) *)nullptr)) {
        for (Index at = 0; at < all.size(); at++) rex_default(all.flat(at));
    }
}

template <class One, class Other> REX_INLINE bool conform(const One &one, const Other &other, bool with_bounds) {
    if (!data(one) || !data(other)) return !data(one) && !data(other);
    bool same = true;
    for (int d = 0; d < Of<One>::rank; d++) {
        const Dim ours = Of<One>::dim(one, d), theirs = Of<Other>::dim(other, d);
        same = same && ours.extent == theirs.extent && (ours.lower == theirs.lower || !with_bounds || !ours.extent);
    }
    return same;
}

// Gives an allocatable, which has its bounds, room for its elements.
template <class Part> REX_INLINE bool acquire(Stack &stack, Part &part, Index count) {
    auto *&first = data(part);
    const bool is_sane = (unsigned long)count < (1UL << 48) / sizeof *first;
    void *const memory = is_sane ? Block::take(stack, count * sizeof *first, !stack.shares_allocations) : nullptr;
    first = static_cast<decltype(+first)>(memory);
    return first;
}

REX_INLINE void fail(const char *what, const char *why) {
    printf("%s %s\n", what, why);
    __trap();
}

REX_INLINE void lack_room(const char *what) { fail(what, "does not fit the device heap; raise REX_HEAP_SIZE"); }

REX_INLINE void refuse_change(const char *what) {
    fail(what, "is mapped, so device code cannot change its allocation, or that of a component");
}

// The visits of `inside`, which are defined further down. NVRTC takes no generic lambda.
struct Release {
    Stack &stack;
    template <class Part> REX_INLINE void operator()(Part &part, Part &) const;
};

template <bool Values> struct Replicate {
    Stack &stack;
    const char *what;
    template <class Part> REX_INLINE void operator()(Part &mine, Part &theirs) const;
};

struct Exchange {
    const char *what;
    template <class Part> REX_INLINE void operator()(Part &value, Part &target) const;
};

struct RenewInPlace {
    const char *what;
    template <class Part> REX_INLINE void operator()(Part &part, Part &) const;
};

} // namespace parts

// Frees all that a part has allocated.
template <class Part> REX_INLINE void release(Stack &stack, Part &part) {
    parts::inside(part, part, parts::Release{stack});
    if constexpr (parts::Of<Part>::is_allocatable) {
        if (parts::data(part)) Block::give_back(stack, parts::data(part));
        parts::data(part) = nullptr;
    }
}

template <class T, int Rank> REX_INLINE void release(Stack &stack, Objects<T, Rank> &&all) { release(stack, all); }

template <class Part> REX_INLINE void parts::Release::operator()(Part &part, Part &) const { release(stack, part); }

// Does something at the end of a scope.
template <class Action> struct AtExit {
    Action action;

    REX_INLINE explicit AtExit(Action action) : action(action) {}
    REX_INLINE ~AtExit() { action(); }
};

// The same for a scope that the whole block leaves, whose first thread does it.
template <class Action> struct AtTeamExit {
    Action action;

    REX_INLINE explicit AtTeamExit(Action action) : action(action) {}

    REX_INLINE ~AtTeamExit() {
        __syncthreads();
        if (is_main()) action();
    }
};

// Until the end of a scope, no other thread uses what this one allocates.
class OwnAllocations {
    Stack &stack;
    const bool before;

  public:
    REX_INLINE explicit OwnAllocations(Stack &stack) : stack(stack), before(stack.shares_allocations) {
        stack.shares_allocations = false;
    }

    REX_INLINE ~OwnAllocations() { stack.shares_allocations = before; }
};

// `allocate` with `stat=`.
template <class Part, class... Dims> REX_INLINE bool try_allocate(Stack &stack, Part &object, Dims... dims) {
    if (!parts::acquire(stack, object, parts::Of<Part>::shape(object, dims...))) return false;
    parts::give_defaults(object);
    return true;
}

// `allocate` of a pointer, which may have a target already.
template <class Part, class... Dims>
REX_INLINE void allocate_target(Stack &stack, Part &object, const char *what, Dims... dims) {
    if (!try_allocate(stack, object, dims...)) parts::lack_room(what);
}

template <class Part, class... Dims>
REX_INLINE void allocate(Stack &stack, Part &object, const char *what, Dims... dims) {
    if (parts::data(object)) parts::fail(what, "is allocated already");
    allocate_target(stack, object, what, dims...);
}

template <class Part> REX_INLINE void deallocate(Stack &stack, Part &object, const char *what) {
    if (!parts::data(object)) parts::fail(what, "is not allocated");
    release(stack, object);
}

template <class Part> REX_INLINE void deallocate_target(Stack &stack, Part &object, const char *what) {
    if (parts::data(object) && !Block::holds(parts::data(object))) {
        parts::fail(what, "does not point to what device code has allocated");
    }
    deallocate(stack, object, what);
}

// What an assignment does before it stores the elements.
template <class Part, class... Dims>
REX_INLINE void reallocate(Stack &stack, Part &object, const char *what, Dims... dims) {
    [[maybe_unused]] int d = 0;
    if (parts::data(object) && (... && (parts::Of<Part>::dim(object, d++).extent == dims.extent))) return;
    release(stack, object);
    allocate_target(stack, object, what, dims...);
}

template <class From, class To> REX_INLINE void move_alloc(Stack &stack, From &&from, To &to) {
    const auto moved = from;
    parts::data(from) = nullptr;
    release(stack, to);
    to = moved;
}

// Gives a part that has no allocations its own, like those of another. Without `Values`, their
// elements have their defaults. The other fields of records stay as they are.
template <bool Values, class Mine, class Theirs>
REX_INLINE void replicate(Stack &stack, Mine &&mine, const Theirs &theirs, const char *what) {
    if constexpr (parts::Of<Theirs>::is_allocatable) {
        mine = theirs;
        if (!parts::data(theirs)) return;
        if (!parts::acquire(stack, mine, parts::contents(theirs).size())) parts::lack_room(what);
        if constexpr (Values) {
            copy_elements(parts::contents(mine), parts::contents(theirs));
        } else {
            parts::give_defaults(mine);
        }
    }
    parts::inside(mine, theirs, parts::Replicate<Values>{stack, what});
}

template <bool Values>
template <class Part>
REX_INLINE void parts::Replicate<Values>::operator()(Part &mine, Part &theirs) const {
    replicate<Values>(stack, mine, theirs, what);
}

// Intrinsic assignment. Neither object lies in an allocation of the other.
template <class T> REX_INLINE void assign_object(Stack &stack, T &target, const Same<T> &value, const char *what) {
    if (&target == &value) return;
    release(stack, target);
    target = value;
    replicate<true>(stack, target, value, what);
}

// The same from a temporary, which is left with no allocations.
template <class T> REX_INLINE void take_object(Stack &stack, T &target, const Same<T> &value) {
    release(stack, target);
    target = value;
    rex_default(const_cast<T &>(value));
}

template <class T> __device__ void assign_in_place(T &target, const Same<T> &value, const char *what);

namespace parts {

// Stores the elements that a part of a value has allocated in those of the target's part, which
// the value then takes the place of.
template <class Part> REX_INLINE void Exchange::operator()(Part &value, Part &target) const {
    if constexpr (Of<Part>::is_allocatable) {
        if (!conform(value, target, true)) refuse_change(what);
        const auto from = contents(value), to = contents(target);
        for (Index at = 0; at < to.size(); at++) assign_in_place(to.flat(at), from.flat(at), what);
        value = target;
    } else {
        inside(value, target, *this);
    }
}

} // namespace parts

// The same for a mapped target, whose allocations must be like the value's.
template <class T> __device__ void assign_in_place(T &target, const Same<T> &value, const char *what) {
    T copy = value;
    rex_parts(copy, target, parts::Exchange{what});
    target = copy;
}

// `lastprivate`. Unless `IsMapped`, the original may get other allocations.
template <bool IsMapped, class Original, class Mine>
REX_INLINE void store_last(Stack &stack, Original &&original, const Mine &mine, const char *what) {
    if constexpr (parts::Of<Mine>::is_allocatable) {
        if (!parts::conform(original, mine, false)) {
            if constexpr (IsMapped) {
                return parts::refuse_change(what);
            } else {
                release(stack, original);
                return replicate<true>(stack, original, mine, what);
            }
        }
    }
    const auto to = parts::contents(original), from = parts::contents(mine);
    for (Index at = 0; at < to.size(); at++) {
        if constexpr (IsMapped) {
            assign_in_place(to.flat(at), from.flat(at), what);
        } else {
            assign_object(stack, to.flat(at), from.flat(at), what);
        }
    }
}

// `intent(out)`.
template <class Part> REX_INLINE void renew_object(Stack &stack, Part &&object) {
    release(stack, object);
    parts::give_defaults(object);
}

template <class Part> REX_INLINE void renew_in_place(const Part &object, const char *what) {
    if constexpr (parts::Of<Part>::is_allocatable) {
        if (parts::data(object)) parts::refuse_change(what);
    } else {
        parts::inside(object, object, parts::RenewInPlace{what});
        parts::give_defaults(object);
    }
}

template <class Part> REX_INLINE void parts::RenewInPlace::operator()(Part &part, Part &) const {
    renew_in_place(part, what);
}

} // namespace rex
