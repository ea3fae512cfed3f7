// Teams of threads. A CUDA block is one OpenMP team of the league. The team of a parallel region
// is the whole block, its first threads, or one thread.

#pragma once

#include "rex_array.cuh"

namespace rex {

// The thread that runs a team's sequential code.
REX_INLINE bool is_main() { return threadIdx.x == 0; }

template <int Axes = 3> REX_INLINE int thread_in_block() {
    if (Axes == 1) return threadIdx.x;
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

template <int Axes = 3> REX_INLINE int block_size() {
    return Axes == 1 ? blockDim.x : blockDim.x * blockDim.y * blockDim.z;
}

REX_INLINE unsigned block_in_grid() {
    return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

REX_INLINE unsigned grid_size() { return gridDim.x * gridDim.y * gridDim.z; }

REX_INLINE bool is_only_thread() { return grid_size() == 1 && block_size() == 1; }

// A thread's place in the parallel regions around it. Only the outermost has several threads.
// In a kernel most of these fields are constants, which the compiler folds away.
struct Team {
    int level;        // how many parallel regions are around the thread
    int active_level; // which of them has the block's threads, or 0
    int active_number, active_count;
    bool whole; // that region has every thread of the block

    static REX_INLINE Team initial() { return {0, 0, 0, 1, false}; }

    template <int Axes = 1> static REX_INLINE Team block() {
        return {1, 1, thread_in_block<Axes>(), block_size<Axes>(), true};
    }

    // The team of the procedure's caller.
    static REX_INLINE Team caller();

    // The team of a parallel region that this thread runs alone.
    REX_INLINE Team nested() const {
        return {level + 1, active_level, active_number, active_count, whole};
    }

    REX_INLINE bool is_alone() const { return level == 0 || level != active_level; }
    REX_INLINE int number() const { return is_alone() ? 0 : active_number; }
    REX_INLINE int count() const { return is_alone() ? 1 : active_count; }
    REX_INLINE bool is_member() const { return active_number < active_count; }
    REX_INLINE bool runs_section(int index) const { return index % count() == number(); }

    REX_INLINE void barrier() const {
        if (is_alone()) return;
        if (whole) return __syncthreads();
        // The block's other threads wait in join(). __syncthreads() needs all threads at one
        // call; this form lets them come from different places.
        __barrier_sync(0);
        __barrier_sync(0);
    }
};

namespace state {

struct Nesting {
    unsigned char level, active_level;
    unsigned short active_count : 15;
    unsigned short is_dividing : 1;
};

REX_INLINE Nesting &nesting() {
    __shared__ Nesting threads[1024];
    return threads[thread_in_block()];
}

// What omp_set_num_threads() asked for.
REX_INLINE int &requested_threads() {
    __shared__ int count;
    return count;
}

// Whether a team of only some of the block's threads has ended.
REX_INLINE bool &joined() {
    __shared__ bool ended;
    return ended;
}

} // namespace state

REX_INLINE Team Team::caller() {
    const state::Nesting now = state::nesting();
    const int number = now.active_level == 0 ? 0 : thread_in_block();
    return {now.level, now.active_level, number, now.active_count, now.active_count == block_size()};
}

REX_INLINE void publish(const Team &team) {
    state::nesting() = {(unsigned char)team.level, (unsigned char)team.active_level,
                        (unsigned short)team.active_count, 0};
}

// Starts a kernel whose procedures need to know their team.
REX_INLINE void publish_first(const Team &team) {
    publish(team);
    if (thread_in_block() == 0) state::requested_threads() = block_size();
}

// Shows a team to called procedures, until the end of the scope.
class Published {
    const state::Nesting outer = state::nesting();

  public:
    REX_INLINE explicit Published(const Team &team) { publish(team); }
    REX_INLINE ~Published() { state::nesting() = outer; }
};

// Tells called procedures, until the end of the scope, that each thread has iterations of its own.
class Dividing {
    const state::Nesting outer = state::nesting();

  public:
    REX_INLINE Dividing() { state::nesting().is_dividing = 1; }
    REX_INLINE ~Dividing() { state::nesting() = outer; }
};

// The threads that can share a procedure's work. A thread that is in an iteration does it alone.
REX_INLINE Team free_team(const Team &team) { return state::nesting().is_dividing ? team.nested() : team; }

// The size of a team with no num_threads clause. All threads of the block call it.
REX_INLINE int requested_threads() {
    __syncthreads();
    return state::requested_threads();
}

// Starts a team of the block's first threads. All threads of the block call it, and then join().
REX_INLINE Team fork(long threads) {
    const int size = block_size<1>();
    const int count = threads < 1 ? 1 : threads < size ? int(threads) : size;
    if (is_main()) state::joined() = false;
    __syncthreads();
    return {1, 1, thread_in_block<1>(), count, count == size};
}

// Threads outside the team take part in each of its barriers, and look between the barrier's two
// halves whether it was the last. The flag is written only outside those halves.
REX_INLINE void join(const Team &team) {
    if (team.whole) return __syncthreads();
    if (is_main()) state::joined() = true;
    for (bool ended = false; !ended;) {
        __barrier_sync(0);
        ended = state::joined();
        __barrier_sync(0);
    }
}

// Room for a value in shared memory, where no constructor can run.
template <class T> struct Stage {
    alignas(T) char bytes[sizeof(T)];

    // The bytes of a value. They are copied in words, where `memcpy` would not know their alignment.
    static REX_INLINE Stage &of(T &value) { return (Stage &)value; }

    REX_INLINE T &value() { return *reinterpret_cast<T *>(bytes); }
};

// The value that thread 0 of the team has.
template <class T> REX_INLINE void broadcast(const Team &team, T &value) {
    __shared__ Stage<T> stage;
    if (team.is_alone()) return;
    if (team.number() == 0) memcpy(stage.bytes, &value, sizeof(T));
    team.barrier();
    if (team.number() != 0) memcpy((void *)&value, stage.bytes, sizeof(T));
    team.barrier();
}

// Evaluates an expression of a team's sequential code once, and gives all threads its value.
template <class Expression> REX_INLINE auto team_wide(Expression evaluate) {
    Stage<decltype(evaluate())> result;
    if (is_main()) result.value() = evaluate();
    broadcast(Team::block(), result);
    return result.value();
}

// Stands in for the team form of another file's function, if that turns out to have none.
template <auto Function, class = decltype(Function)> struct Once;

template <auto Function, class Result, class... Parameters> struct Once<Function, Result (*)(Parameters...)> {
    REX_INLINE Result operator()(Parameters... arguments) const {
        __syncthreads();
        return team_wide([&] { return Function(arguments...); });
    }
};

template <auto Function, class... Parameters> struct Once<Function, void (*)(Parameters...)> {
    REX_INLINE void operator()(Parameters... arguments) const {
        __syncthreads();
        if (is_main()) Function(arguments...);
    }
};

} // namespace rex
