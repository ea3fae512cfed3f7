// Private arrays of run-time size, on the thread's stack. The hardware interleaves the stacks of a
// warp's threads word by word, so their accesses coalesce and each array is still contiguous.

#pragma once

#include "rex_array.cuh"

namespace rex {

// What is left of the room that the kernel took with `alloca`. The runtime sizes the room for each
// launch, and raises the stack limit to hold it. Arrays of a scope fill it from the top down, and the
// blocks of rex_blocks.cuh from the bottom up.
struct Stack {
    static constexpr unsigned alignment = 16;

    // An array of no elements needs an address too.
    char *room = reinterpret_cast<char *>(alignment);
    // These three are multiples of the alignment.
    unsigned left = 0;
    unsigned floor = 0;  // the end of the blocks
    unsigned vacant = 0; // how much of them has been freed
    // Other threads may use what this one allocates, so that cannot be here.
    bool shares_allocations = false;

    Stack() = default;
    REX_INLINE Stack(void *room, Index bytes) : room(static_cast<char *>(room)), left(bytes) {}
};

// Elements at the end of a Stack until the scope ends, or on the heap if they do not fit there.
template <class T> class StackBuffer {
    Stack &stack;
    const unsigned before;
    const bool fits;
    T *elements;

  public:
    REX_INLINE StackBuffer(Stack &stack, Index count)
        : stack(stack), before(stack.left), fits(count <= Index((before - stack.floor) / sizeof(T))) {
        if (fits) {
            if (count > 0) stack.left = (before - unsigned(count * sizeof(T))) & ~(Stack::alignment - 1);
            elements = reinterpret_cast<T *>(stack.room + stack.left);
        } else {
            elements = allocate<T>(count);
        }
    }

    StackBuffer(const StackBuffer &) = delete;

    REX_INLINE ~StackBuffer() {
        stack.left = before;
        if (!fits) free((void *)elements);
    }

    REX_INLINE T *data() const { return elements; }
};

} // namespace rex
