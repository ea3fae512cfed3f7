// The memory of `allocate`: blocks at the bottom of a thread's rex::Stack, which may be freed in
// any order. One that does not fit there is in its team's room, or on the heap.

#pragma once

#include "rex_stack.cuh"
#include "rex_team_room.cuh"

namespace rex {

// What comes before the elements of each allocation.
class alignas(Stack::alignment) Block {
    enum State : unsigned { vacant, on_stack, elsewhere };

    unsigned bytes; // with this header, if it is on the stack
    State state;
    unsigned long seal; // tells a block from data that device code has not allocated

    static constexpr unsigned long key = 0x9e3779b97f4a7c15;

    static REX_INLINE Block &at(const Stack &stack, unsigned offset) {
        return *reinterpret_cast<Block *>(stack.room + offset);
    }

    REX_INLINE void *open(unsigned size, State now) {
        bytes = size;
        state = now;
        seal = (unsigned long)this ^ key;
        return this + 1;
    }

    // The same bytes hold headers, and elements of any type, so no access may move past a change.
    static REX_INLINE void fence() { asm volatile("" ::: "memory"); }

    // Takes `size` bytes from the first run of vacant blocks that has them. Null if none has.
    static REX_INLINE Block *reuse(Stack &stack, unsigned size) {
        for (unsigned start = 0, end = 0; end < stack.floor;) {
            const Block &block = at(stack, end);
            end += block.bytes;
            if (block.state != vacant) start = end;
            if (end - start < size) continue;
            if (end - start > size) at(stack, start + size).open(end - start - size, vacant);
            stack.vacant -= size;
            return &at(stack, start);
        }
        return nullptr;
    }

    // Lowers the floor to the end of the last block that is in use.
    static REX_INLINE void trim(Stack &stack) {
        unsigned used = 0;
        for (unsigned end = 0; end < stack.floor;) {
            const Block &block = at(stack, end);
            end += block.bytes;
            if (block.state != vacant) used = end;
        }
        stack.vacant -= stack.floor - used;
        stack.floor = used;
    }

  public:
    // Null if there is no room anywhere.
    static REX_INLINE void *take(Stack &stack, unsigned long size, bool is_threads) {
        fence();
        const unsigned long whole = sizeof(Block) + (size + sizeof(Block) - 1) / sizeof(Block) * sizeof(Block);
        if (is_threads && whole <= stack.vacant) {
            if (Block *const block = reuse(stack, whole)) return block->open(whole, on_stack);
        }
        if (is_threads && whole <= stack.left - stack.floor) {
            stack.floor += whole;
            return at(stack, stack.floor - whole).open(whole, on_stack);
        }
        void *memory = TeamRoom::reuse(whole);
        if (!memory) memory = TeamRoom::take(whole);
        if (!memory) memory = malloc(whole);
        return memory ? static_cast<Block *>(memory)->open(0, elsewhere) : nullptr;
    }

    static REX_INLINE bool holds(const void *elements) {
        const Block *const block = static_cast<const Block *>(elements) - 1;
        return (unsigned long)block % sizeof(Block) == 0 && block->seal == ((unsigned long)block ^ key) &&
               block->state != vacant;
    }

    static REX_INLINE void give_back(Stack &stack, void *elements) {
        fence();
        Block &block = static_cast<Block *>(elements)[-1];
        const State was = block.state;
        block.state = vacant;
        if (was == elsewhere) return TeamRoom::release(&block);
        const unsigned long offset = (unsigned long)&block - (unsigned long)stack.room;
        if (offset + block.bytes < stack.floor) {
            stack.vacant += block.bytes;
        } else {
            stack.floor = offset;
            if (stack.vacant > 0) trim(stack);
        }
        fence();
    }
};

} // namespace rex
