// Private arrays of run-time size, on the thread's stack. The hardware interleaves the stacks of a
// warp's threads word by word, so their accesses coalesce and each array is still contiguous.

#pragma once

#include "rex_array.cuh"

namespace rex {

// What is left of the room that the kernel took with `alloca`. The runtime sizes the room for each
// launch, and raises the stack limit to hold it.
struct Stack {
    static constexpr unsigned alignment = 16;

    // An array of no elements needs an address too.
    char *room = reinterpret_cast<char *>(alignment);
    unsigned left = 0; // a multiple of the alignment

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
        : stack(stack), before(stack.left), fits(count <= Index(before / sizeof(T))) {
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
