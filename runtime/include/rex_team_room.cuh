// A team's arrays whose size is known only at run time. They are in the block's dynamic shared
// memory, which the runtime sizes for each launch, or on the heap if they do not fit there.

#pragma once

#include "rex_team.cuh"

namespace rex {

// The dynamic shared memory, as a stack of pieces. Only the block's first thread takes and returns them.
class TeamRoom {
    struct alignas(16) Header {
        unsigned below; // where the piece before it starts
        bool is_free;
    };

    struct Top {
        unsigned start, end; // of the last piece
    };

    static REX_INLINE Top &top() {
        __shared__ Top last;
        return last;
    }

#ifdef REX_ON_SIMULATOR
    static REX_INLINE char *first() { return rex_sim::__rex_sim_dynamic_shared(); }
    static REX_INLINE unsigned size() { return rex_sim::__rex_sim_dynamic_shared_size(); }
#else
    static REX_INLINE char *first() {
        extern __shared__ Header rex_team_room[];
        return reinterpret_cast<char *>(rex_team_room);
    }

    static REX_INLINE unsigned size() {
        unsigned bytes;
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
        return bytes;
    }
#endif

    static REX_INLINE Header &header(unsigned at) { return *reinterpret_cast<Header *>(first() + at); }

  public:
    // Starts a kernel whose launch may have any.
    static REX_INLINE void open() {
        if (thread_in_block() == 0) top() = {0, 0};
    }

    // Null if the bytes do not fit, and for any other thread.
    static REX_INLINE void *take(unsigned long bytes) {
        if (bytes >= size() || thread_in_block() != 0) return nullptr;
        const unsigned start = top().end, end = start + sizeof(Header) + (unsigned(bytes) + 15) / 16 * 16;
        if (end > size()) return nullptr;
        header(start) = {top().start, false};
        top() = {start, end};
        return first() + start + sizeof(Header);
    }

    // The same from the pieces that have been freed out of turn.
    static REX_INLINE void *reuse(unsigned long bytes) {
        if (bytes >= size() || thread_in_block() != 0) return nullptr;
        const unsigned whole = sizeof(Header) + (unsigned(bytes) + 15) / 16 * 16;
        // All from `at` up to `above` is free.
        for (unsigned above = top().start, at = above; at > 0;) {
            at = header(at).below;
            if (!header(at).is_free) above = at;
            if (above - at < whole) continue;
            header(at).is_free = false;
            if (at + whole < above) header(at + whole) = {at, true};
            header(above).below = at + whole < above ? at + whole : at;
            return first() + at + sizeof(Header);
        }
        return nullptr;
    }

    // Frees memory from here or from the heap. A piece that another thread frees stays taken.
    static REX_INLINE void release(void *memory) {
        const unsigned long offset = (unsigned long)memory - (unsigned long)first() - sizeof(Header);
        if (offset >= size()) return free(memory);
        if (thread_in_block() != 0) return;
        header(offset).is_free = true;
        while (top().end > 0 && header(top().start).is_free) top() = {header(top().start).below, top().start};
    }

    template <class T> static REX_INLINE T *allocate(Index count, const char *what) {
        void *const memory = alignof(T) <= alignof(Header) ? take((count < 0 ? 0 : count) * sizeof(T)) : nullptr;
        return memory ? static_cast<T *>(memory) : rex::allocate<T>(count, what);
    }
};

// Elements for the whole block. All its threads declare it.
template <class T> class TeamBuffer {
    T *elements = nullptr;

  public:
    REX_INLINE explicit TeamBuffer(Index count, bool is_needed = true) {
        if (is_needed) elements = team_wide([&] { return TeamRoom::allocate<T>(count, "a team's array"); });
    }

    TeamBuffer(const TeamBuffer &) = delete;

    REX_INLINE ~TeamBuffer() {
        if (!elements) return;
        __syncthreads();
        if (is_main()) TeamRoom::release((void *)elements);
    }

    REX_INLINE T *data() const { return elements; }
};

} // namespace rex
