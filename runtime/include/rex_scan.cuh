// Loops with an `inscan` reduction. The team runs one iteration for each thread in each round, and
// scans between the two phases. Values are combined from left to right, in groups that depend only
// on the launch's shape.

#pragma once

#include "rex_loops.cuh"
#include "rex_reduce.cuh"

namespace rex {

// Makes `right` the combination of `left` and itself.
template <class Operator, class T> REX_INLINE void prepend(Stage<T> left, Stage<T> &right) {
    Operator::combine(left.value(), right.value());
    right = left;
}

template <class T> REX_INLINE Stage<T> from_lower_lane(unsigned lanes, Stage<T> value, int distance) {
    Stage<T> other;
    rex::fetch(other, value.value(), [=](unsigned word) { return __shfl_up_sync(lanes, word, distance); });
    return other;
}

// An inclusive scan over a warp's first lanes, which are named by a mask.
template <class Operator, class T> REX_INLINE void scan_warp(unsigned lanes, int lane, Stage<T> &value) {
#pragma unroll 1
    for (int distance = 1; distance < 32; distance *= 2) {
        const Stage<T> lower = from_lower_lane(lanes, value, distance);
        if (lane >= distance) prepend<Operator>(lower, value);
    }
}

// Over a grid, each block runs one round: its *tile*. Blocks draw their tiles as they start, so one
// only ever waits for blocks that are running. A grid that is too small for that leaves the whole
// loop to its first block.
//
// Tiles form a tree with 32 children to a node. Each tile publishes the total of the largest node that
// it ends, and adds up the nodes to the left of its path to the root.
class Scan {
    static constexpr int most_levels = 6; // of 2^26 tiles

    const Team team;
    League *const league;
    bool has_tiles = false, ends_loop = false;
    unsigned tile = 0;
    int active = 0; // the threads that have an iteration in this round

    template <class T> struct Rounds {
        Scan &scan;
        const Iterations<T> loop;
        unsigned long start;
        bool more;

        REX_INLINE Rounds begin() const { return *this; }
        REX_INLINE End end() const { return {}; }
        REX_INLINE bool operator!=(End) const { return more; }
        REX_INLINE T operator*() const {
            const unsigned long after_first = loop.last - start;
            scan.ends_loop = after_first < unsigned(scan.team.count());
            scan.active = scan.ends_loop ? int(after_first) + 1 : scan.team.count();
            return loop.at(start + (scan.has_iteration() ? scan.team.number() : 0));
        }
        REX_INLINE void operator++() {
            more = !scan.ends_loop && !scan.has_tiles;
            start += scan.team.count();
        }
    };

  public:
    REX_INLINE explicit Scan(const Team &team, League *league = nullptr) : team(team), league(league) {}

    template <class T> REX_INLINE Rounds<T> rounds(Iterations<T> loop) {
        const unsigned long threads = team.count();
        has_tiles = league && threads % 32 == 0 && loop.count() <= threads * grid_size();
        if (has_tiles) tile = league->ticket(team);
        const bool is_idle = league && !has_tiles && block_in_grid() != 0;
        return {*this, loop, tile * threads, !is_idle && !loop.empty && tile * threads <= loop.last};
    }

    REX_INLINE bool has_iteration() const { return team.number() < active; }

    // The whole team calls these. `copy` has an iteration's input before, and its result after.
    template <class Operator, class To, class From> REX_INLINE void inclusive(const To &original, const From &copy) {
        each<Operator, true>(elements(original), elements(copy));
    }
    template <class Operator, class To, class From> REX_INLINE void exclusive(const To &original, const From &copy) {
        each<Operator, false>(elements(original), elements(copy));
    }

  private:
    template <class Operator, bool Inclusive, class T, int Rank>
    REX_INLINE void each(Array<T, Rank> theirs, Array<T, Rank> mine) {
        for (Index i = 0; i < mine.size(); i++) {
            one<Operator, Inclusive>(Stage<T>::of(theirs.flat(i)), Stage<T>::of(mine.flat(i)));
        }
    }

    // Between rounds, the original holds the result so far. Only thread 0 touches it.
    template <class Operator, bool Inclusive, class T> REX_INLINE void one(Stage<T> &original, Stage<T> &value) {
        if (team.is_alone()) {
            const Stage<T> before = original;
            prepend<Operator>(before, value);
            original = value;
            if (!Inclusive) value = before;
            return;
        }
        // What comes before the round, the totals up to each warp, and the last warp's own.
        __shared__ Stage<T> front, totals[32], tail;
        const int thread = team.number(), lane = thread % 32, warp = thread / 32;
        const int width = team.count() - 32 * warp, last_warp = (active - 1) / 32;
        const unsigned lanes = width < 32 ? (1u << width) - 1 : ~0u;
        scan_warp<Operator>(lanes, lane, value);
        if (thread == active - 1) totals[warp] = tail = value;
        if (thread < active - 1 && lane == 31) totals[warp] = value;
        if (thread == 0 && tile == 0) front = original;
        team.barrier();
        if (thread <= last_warp) {
            Stage<T> total = totals[thread];
            scan_warp<Operator>(~0u >> (31 - last_warp), lane, total);
            totals[thread] = total;
        }
        team.barrier();
        if (has_tiles) look_back<Operator>(totals[last_warp], front);

        const auto before = [&](int warp) {
            Stage<T> sum = front;
            if (warp > 0) Operator::combine(sum.value(), totals[warp - 1].value());
            return sum;
        };
        if (!Inclusive) value = from_lower_lane(lanes, value, 1);
        if (has_iteration()) {
            if (Inclusive || lane > 0) {
                prepend<Operator>(before(warp), value);
            } else {
                value = before(warp);
            }
        }
        if (thread == 0 && (ends_loop || !has_tiles)) {
            Stage<T> result = tail;
            prepend<Operator>(before(last_warp), result);
            original = result;
        }
        team.barrier();
    }

    // Publishes this tile's node, and gives `front` the total of all earlier tiles.
    template <class Operator, class T> REX_INLINE void look_back(const Stage<T> &total, Stage<T> &front) {
        __shared__ Stage<T> to_the_left[most_levels];
        Stage<T> *const nodes = league->take<Stage<T>>(2ul * grid_size());
        volatile unsigned *const is_ready = league->take<unsigned>(2ul * grid_size());
        const int thread = team.number(), lane = thread % 32, warps = team.count() / 32;
        const auto place = [&](int level) { return tile >> 5 * level & 31; };
        // A node that waited for any but its own children would put all tiles in one queue.
        const int own = (__ffs(~tile) - 1) / 5;
        unsigned level_start = 0;
#pragma unroll 1
        for (int level = 0; level <= own || tile >> 5 * level; level_start += grid_size() >> 5 * level++) {
            const unsigned node = level_start + (tile >> 5 * level);
            if (level == own && own > 0) team.barrier();
            if (level == own && thread == 1) {
                Stage<T> sum = total;
                if (tile == 0) prepend<Operator>(front, sum);
#pragma unroll 1
                for (int lower = 0; lower < own; lower++) prepend<Operator>(to_the_left[lower], sum);
                nodes[node] = sum;
                __threadfence();
                is_ready[node] = true;
            }
            // Each level has a warp.
            const int count = place(level);
            if (thread / 32 == (level + 1 < warps ? level + 1 : 0) && lane < count) {
                while (!is_ready[node - count + lane]) __nanosleep(32);
                __threadfence();
                Stage<T> sum = nodes[node - count + lane];
                scan_warp<Operator>((1u << count) - 1, lane, sum);
                if (lane == count - 1) to_the_left[level] = sum;
            }
        }
        team.barrier();
        if (thread == 0 && tile != 0) {
            const int lowest = (__ffs(tile) - 1) / 5;
            Stage<T> sum = to_the_left[lowest];
#pragma unroll 1
            for (int level = lowest + 1; tile >> 5 * level; level++) {
                if (place(level) != 0) prepend<Operator>(to_the_left[level], sum);
            }
            front = sum;
        }
        team.barrier();
    }
};

} // namespace rex
