// The allocatable components of a private copy, where device code does not change their allocation.

#pragma once

#include "rex_blocks.cuh"
#include "rex_descriptor.cuh"
#include "rex_storage.cuh"
#include "rex_variables.cuh"

namespace rex {

// The elements that a component holds, in storage order.
template <class T> REX_INLINE auto held(T *scalar) { return span(scalar, 1); }

template <class T, Index... Bounds> REX_INLINE auto held(const Fixed<T, Bounds...> &array) {
    return span(array.data, element_count<Bounds...>);
}

template <class Descriptor> REX_INLINE auto held(const Descriptor &array) -> decltype(span(array.data, array.size())) {
    return span(array.data, array.size());
}

// Frees them at the end of the scope.
class Parts {
    // Comes before each component's elements.
    struct alignas(16) Link {
        Link *next;
    };

    Stack none;
    Stack &stack;
    Link *links = nullptr;

    REX_INLINE void *like(const void *original, Index bytes) {
        if (!original) return nullptr;
        Link *const link = static_cast<Link *>(Block::take(stack, sizeof(Link) + bytes, true));
        if (!link) lack_heap("a private component", bytes);
        link->next = links;
        links = link;
        return link + 1;
    }

  public:
    REX_INLINE Parts() : stack(none) {}
    REX_INLINE explicit Parts(Stack &stack) : stack(stack) {}
    Parts(const Parts &) = delete;

    REX_INLINE ~Parts() {
        while (Link *const link = links) {
            links = link->next;
            Block::give_back(stack, link);
        }
    }

    // Gives a component the allocation status and the bounds of its original.
    template <class T> REX_INLINE void allocate(T *&scalar, T *original) {
        scalar = static_cast<T *>(like(original, sizeof(T)));
    }

    template <class Descriptor> REX_INLINE void allocate(Descriptor &array, const Descriptor &original) {
        array = original;
        const Index bytes = held(original).size() * sizeof *array.data;
        array.data = static_cast<decltype(array.data)>(like(original.data, bytes));
    }
};

// The same for a copy of the whole block's. All its threads declare it, and the first allocates.
struct TeamParts : Parts {
    REX_INLINE ~TeamParts() { __syncthreads(); }
};

} // namespace rex
