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

template <class T> REX_INLINE void shuffle_down(unsigned mask, Stage<T> &to, const T &from, int lanes) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &from, sizeof(T));
    for (unsigned &word : words) word = __shfl_down_sync(mask, word, lanes);
    memcpy(to.bytes, words, sizeof(T));
}

// Combines the values of the first `lanes` lanes, which all call it, into lane 0.
template <class Operator, class T> REX_INLINE void reduce_warp(T &value, int lane, int lanes) {
    const unsigned mask = lanes >= 32 ? ~0u : (1u << lanes) - 1;
    for (int distance = 16; distance > 0; distance /= 2) {
        // What comes from a lane outside the mask is undefined, and is not used.
        Stage<T> other;
        shuffle_down(mask, other, value, distance);
        if (lane + distance < lanes) Operator::combine(value, other.value());
    }
}

// Combines the values of the team's first `count` threads into thread 0. The whole team calls it.
template <class Operator, class T> REX_INLINE void reduce_threads(const Team &team, T &value, int count) {
    __shared__ Stage<T> warps[32];
    if (team.is_alone()) return;
    const int thread = team.number(), lane = thread % 32, warp = thread / 32;
    const int warp_count = (count + 31) / 32, lanes = count - 32 * warp;
    if (thread < count) {
        reduce_warp<Operator>(value, lane, lanes < 32 ? lanes : 32);
        if (lane == 0) memcpy(warps[warp].bytes, &value, sizeof(T));
    }
    team.barrier();
    if (thread < warp_count) {
        memcpy((void *)&value, warps[thread].bytes, sizeof(T));
        reduce_warp<Operator>(value, lane, warp_count);
    }
    team.barrier();
}

// Whether other blocks may be updating the original at the same time.
enum Original { exclusive, contended };

template <class Operator, Original Kind, class T> REX_INLINE void store(T &original, T &value) {
    if constexpr (Kind == contended) {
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
        broadcast(team, last);
        return last;
    }

  public:
    REX_INLINE explicit League(void *scratch)
        : counter(static_cast<unsigned *>(scratch)), parts(static_cast<char *>(scratch) + header_bytes) {}

    // The whole team calls it. Only its first `contributors` threads have copies.
    template <class Operator, class To, class From>
    REX_INLINE void reduce(const Team &team, int contributors, const To &original, const From &copy) {
        finish<Operator>(team, contributors, elements(original), elements(copy));
    }

  private:
    template <class Operator, class T, int Rank>
    REX_INLINE void finish(const Team &team, int contributors, Array<T, Rank> theirs, Array<T, Rank> mine) {
        const Index blocks = grid_size(), count = mine.size();
        T *const part = reinterpret_cast<T *>(parts);
        parts += (count * blocks * sizeof(T) + 15) / 16 * 16;

        for (Index i = 0; i < count; i++) {
            if (contributors > 1) reduce_threads<Operator>(team, mine.flat(i), contributors);
            if (team.number() == 0) memcpy((void *)&part[i * blocks + block_in_grid()], &mine.flat(i), sizeof(T));
        }
        if (!arrives_last(team)) return;

        const int readers = blocks < team.count() ? int(blocks) : team.count();
        for (Index i = 0; i < count; i++) {
            Stage<T> sum;
            if (team.number() < readers) {
                memcpy(sum.bytes, &part[i * blocks + team.number()], sizeof(T));
                for (Index block = team.number() + readers; block < blocks; block += readers) {
                    Operator::combine(sum.value(), part[i * blocks + block]);
                }
            }
            reduce_threads<Operator>(team, sum.value(), readers);
            if (team.number() == 0) Operator::combine(theirs.flat(i), sum.value());
        }
    }
};

} // namespace rex
