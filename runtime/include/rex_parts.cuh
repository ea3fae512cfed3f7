// The allocatable components of a private copy, which it has on the heap.

#pragma once

#include "rex_descriptor.cuh"
#include "rex_storage.cuh"
#include "rex_variables.cuh"

namespace rex {

// The elements that a component holds, in storage order.
template <class T> REX_INLINE auto held(T *scalar) { return span(scalar, 1); }

template <class Component> REX_INLINE auto held(const Component &array) -> decltype(span(array.view().data, 0)) {
    const auto *const first = array.data;
    return span(first, first ? array.view().size() : 0);
}

// Frees them at the end of the scope.
class Parts {
    // Comes before each component's elements.
    struct alignas(16) Block {
        Block *next;
    };

    Block *blocks = nullptr;

    template <class T> REX_INLINE T *like(const T *original, Index count) {
        if (!original) return nullptr;
        const Index bytes = Index(sizeof(Block)) + (count < 1 ? 1 : count) * Index(sizeof(T));
        Block *const block = reinterpret_cast<Block *>(rex::allocate<char>(bytes, "a private component"));
        block->next = blocks;
        blocks = block;
        return reinterpret_cast<T *>(block + 1);
    }

  public:
    Parts() = default;
    Parts(const Parts &) = delete;

    REX_INLINE ~Parts() {
        while (Block *const block = blocks) {
            blocks = block->next;
            free(block);
        }
    }

    // Gives a component the allocation status and the bounds of its original.
    template <class T> REX_INLINE void allocate(T *&scalar, T *original) { scalar = like(original, 1); }

    template <class Descriptor> REX_INLINE void allocate(Descriptor &array, const Descriptor &original) {
        array = original;
        array.data = like(original.data, held(original).size());
    }
};

// The same for a copy of the whole block's. All its threads declare it, and the first allocates.
struct TeamParts : Parts {
    REX_INLINE ~TeamParts() { __syncthreads(); }
};

} // namespace rex
