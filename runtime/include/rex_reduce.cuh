// Reductions: by shuffles in each warp, through shared memory in each block, and by the last
// block to finish over the grid. The order of operations depends only on the launch's shape, so
// floating-point results repeat from run to run.

#pragma once

#include "rex_atomic.cuh"
#include "rex_variables.cuh"

namespace rex {

// Gives a private copy the operator's identity.
template <class Operator, class Copy, class Original>
REX_INLINE void start_reduction(const Copy &copy, const Original &original) {
    const auto mine = elements(copy);
    const auto theirs = elements(original);
    for (Index i = 0; i < mine.size(); i++) Operator::start(mine.flat(i), theirs.flat(i));
}

// Copies another lane's value, which `shuffle` fetches a word at a time. nvcc would take a returned
// Stage apart into bytes.
template <class T, class Shuffle> REX_INLINE void fetch(Stage<T> &to, const T &own, Shuffle shuffle) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &own, sizeof(T));
    for (unsigned &word : words) word = shuffle(word);
    memcpy(to.bytes, words, sizeof(T));
}

// Combines the values of a whole warp into its lane 0.
template <class Operator, class T> REX_INLINE void reduce_warp(T &value, int lane) {
#pragma unroll 1
    for (int distance = 16; distance > 0; distance /= 2) {
        Stage<T> other;
        rex::fetch(other, value, [=](unsigned word) { return __shfl_down_sync(~0u, word, distance); });
        if (lane < distance) Operator::combine(value, other.value());
    }
}

// Combines the values of the team's first `count` threads into thread 0. The whole team calls it.
template <class Operator, class T>
REX_INLINE void reduce_threads(const Team &team, T &value, int count) {
    // One part from each whole warp, and then one from each thread after them.
    __shared__ Stage<T> parts[62];
    if (team.is_alone()) return;
    const unsigned thread = team.number(), warps = unsigned(count) / 32, rest = unsigned(count) % 32;
    const bool in_warp = thread / 32 < warps;
    if (in_warp) reduce_warp<Operator>(value, thread % 32);
    if (in_warp ? thread % 32 == 0 : thread < unsigned(count)) {
        memcpy(parts[in_warp ? thread / 32 : warps + thread % 32].bytes, &value, sizeof(T));
    }
    team.barrier();
    if (thread == 0) {
#pragma unroll 1
        for (unsigned part = 1; part < warps + rest; part++) Operator::combine(value, parts[part].value());
    }
    team.barrier();
}

// Whether other blocks may be updating the original at the same time.
enum Original { exclusive, contended };

template <class Operator, Original Kind, class T> REX_INLINE void store(T &original, T &value) {
    constexpr bool is_extreme = is_same<Operator, Min> || is_same<Operator, Max>;
    if constexpr (Kind == contended && (has_instruction<Operator, T, T>() || (is_real<T> && is_extreme))) {
        atomic_update<Operator>(original, value);
    } else if constexpr (Kind == contended) {
        modify(original, [&](T sum) { return Operator::combine(sum, value), sum; });
    } else {
        Operator::combine(original, value);
    }
}

// Ends a reduction over a team, all of whose threads call it.
template <class Operator, Original Kind = exclusive, class To, class From>
REX_INLINE void reduce(const Team &team, const To &original, const From &copy) {
    const auto theirs = elements(original);
    const auto mine = elements(copy);
    for (Index i = 0; i < mine.size(); i++) {
        reduce_threads<Operator>(team, mine.flat(i), team.count());
        if (team.number() == 0) store<Operator, Kind>(theirs.flat(i), mine.flat(i));
    }
}

// Ends reductions over all blocks, in device memory that the runtime keeps between launches: a
// counter for each list item, and then each item's parts.
class League {
    static constexpr Index header_bytes = 1024;

    unsigned *counter;
    char *parts;

  public:
    REX_INLINE explicit League(void *scratch)
        : counter(static_cast<unsigned *>(scratch)), parts(static_cast<char *>(scratch) + header_bytes) {}

    // The next array in the scratch memory.
    template <class T> REX_INLINE T *take(Index count) {
        T *const first = reinterpret_cast<T *>(parts);
        parts += (count * sizeof(T) + 15) / 16 * 16;
        return first;
    }

    // Numbers the blocks in the order in which they ask. All threads of the team call it.
    REX_INLINE unsigned ticket(const Team &team) {
        unsigned number = 0;
        if (team.number() == 0) number = atomicInc(counter, grid_size() - 1);
        counter++;
        broadcast(team, number);
        return number;
    }

    // Whether this block is the last to have left its part. All threads of the team call it.
    REX_INLINE bool arrives_last(const Team &team) {
        bool last = false;
        if (team.number() == 0) {
            __threadfence();
            // The count wraps to zero, ready for the next launch.
            last = atomicInc(counter, grid_size() - 1) == grid_size() - 1;
            __threadfence();
        }
        counter++;
        if (team.whole && !team.is_alone()) return __syncthreads_or(last);
        broadcast(team, last);
        return last;
    }

    // The whole team calls it. Only its first `contributors` threads have copies.
    template <class Operator, class To, class From>
    REX_INLINE void reduce(const Team &team, int contributors, const To &original, const From &copy) {
        finish<Operator>(team, contributors, elements(original), elements(copy));
    }

  private:
    template <class Operator, class T, int Rank>
    REX_INLINE void finish(const Team &team, int contributors, Array<T, Rank> theirs, Array<T, Rank> mine) {
        const Index blocks = grid_size(), count = mine.size();
        T *const part = take<T>(count * blocks);

        // Every block reduces its threads' copies to a part. The last then reduces all the parts.
        int holders = contributors;
#pragma unroll 1
        for (bool is_last = false;; is_last = true) {
            for (Index i = 0; i < count; i++) {
                T *const row = &part[i * blocks];
                Stage<T> sum;
                if (team.number() < holders) {
                    sum = Stage<T>::of(mine.flat(i));
                    if (is_last) sum = Stage<T>::of(row[team.number()]);
#pragma unroll 1
                    for (unsigned block = team.number() + holders; is_last && block < blocks; block += holders) {
                        Operator::combine(sum.value(), row[block]);
                    }
                }
                reduce_threads<Operator>(team, sum.value(), holders);
                if (team.number() != 0) continue;
                if (is_last) {
                    Operator::combine(theirs.flat(i), sum.value());
                } else {
                    Stage<T>::of(row[block_in_grid()]) = sum;
                }
            }
            if (is_last || !arrives_last(team)) return;
            holders = blocks < team.count() ? int(blocks) : team.count();
        }
    }
};

} // namespace rex
