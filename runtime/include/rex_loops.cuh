// Canonical loops, and ways to deal out their iterations.
//
//     for (int i : rex::along_x(rex::below<int>(0, n)))
//
// is the grid-stride form of `for (int i = 0; i < n; i++)`. Iterations are counted from zero in
// an unsigned type, so no limit or grid size can make the loop overflow. With `one_along_x`, the
// launch has a thread for each iteration, and the `for` is no more than an `if`.

#pragma once

#include "rex_team.cuh"
#include "rex_traits.cuh"

namespace rex {

// This worker's number, and how many there are.
struct Workers {
    unsigned number, count;
};

struct Threads : Workers {};

REX_INLINE Workers blocks() { return {blockIdx.x, gridDim.x}; }
REX_INLINE Threads threads(const Team &team) { return {{unsigned(team.number()), unsigned(team.count())}}; }
REX_INLINE Workers league(const Team &team) {
    return {blockIdx.x * team.count() + team.number(), gridDim.x * team.count()};
}

struct End {};

// Visits every `stride`-th item of a sequence that has `at(k)`, `last` and `empty`.
template <class Sequence> struct Share {
    using Count = decltype(Sequence::last);

    Sequence sequence;
    Count k, stride;
    bool more;

    REX_INLINE Share(Sequence sequence, Workers workers)
        : sequence(sequence), k(workers.number), stride(workers.count),
          more(!sequence.empty && workers.number <= sequence.last) {}

    REX_INLINE Share begin() const { return *this; }
    REX_INLINE End end() const { return {}; }
    REX_INLINE bool operator!=(End) const { return more; }
    REX_INLINE auto operator*() const { return sequence.at(k); }
    REX_INLINE void operator++() {
        more = sequence.last - k >= stride;
        k += stride;
    }
};

// The values of a loop variable, which is an integer, a pointer or an iterator.
template <class T> struct Iterations {
    using Count = Choose<is_integer<T> && sizeof(T) <= 4, unsigned, unsigned long>;

    T first;
    Count step; // wraps around for a loop that counts down
    Count last; // the number of the last iteration
    bool empty;
    bool is_signed = false; // its test compares signed integers, as the host's count does

    REX_INLINE T at(Count k) const {
        if constexpr (is_integer<T>) {
            return T(Count(first) + k * step);
        } else {
            return first + long(k * step);
        }
    }

    REX_INLINE unsigned long count() const { return empty ? 0 : last + 1ul; }
    REX_INLINE bool is_last(T value) const { return value == at(last); }
    // What the variable holds once the loop has ended.
    REX_INLINE T after() const { return at(Count(count())); }

    REX_INLINE Share<Iterations> begin() const { return {*this, {0, 1}}; }
    REX_INLINE End end() const { return {}; }
};

template <class T, bool Upward, bool Inclusive, class Limit, class Step>
REX_INLINE Iterations<T> iterations(T first, Limit limit, Step step) {
    using Count = typename Iterations<T>::Count;
    // A step that counts down may be a negated unsigned value.
    const Count signed_step = Upward ? Count(step) : Count(Signed<decltype(+step)>(step));
    const Count size = Upward ? signed_step : Count(0) - signed_step;
    bool empty, is_signed = false;
    Count distance;
    if constexpr (is_integer<T>) {
        using Common = decltype(first + limit);
        const Common from = first, to = limit;
        is_signed = is_integer<Common> && Common(-1) < Common(1);
        empty = Upward ? (Inclusive ? from > to : from >= to) : (Inclusive ? from < to : from <= to);
        distance = Upward ? Count(to) - Count(from) : Count(from) - Count(to);
    } else {
        const long ahead = Upward ? limit - first : first - limit;
        empty = Inclusive ? ahead < 0 : ahead <= 0;
        distance = ahead;
    }
    const Count reach = distance - !Inclusive;
    return {first, signed_step, size == 1 || empty ? reach : reach / size, empty, is_signed};
}

#define REX_LOOP(name, upward, inclusive)                                                          \
    template <class T, class Limit, class Step = int>                                              \
    REX_INLINE Iterations<T> name(Same<T> first, Limit limit, Step step = upward ? 1 : -1) {       \
        return iterations<T, upward, inclusive>(first, limit, step);                               \
    }
REX_LOOP(below, true, false)    // i < limit
REX_LOOP(up_to, true, true)     // i <= limit
REX_LOOP(above, false, false)   // i > limit
REX_LOOP(down_to, false, true)  // i >= limit
#undef REX_LOOP

// `do i = first, limit, step`.
template <class T> REX_INLINE Iterations<T> through(Same<T> first, Same<T> limit, Same<T> step = 1) {
    return step > 0 ? up_to<T>(first, limit, step) : down_to<T>(first, limit, step);
}

// `i != limit`, with a step of 1 or -1. An unsigned variable may wrap around on its way.
template <class T, class Step = int>
REX_INLINE Iterations<T> until(Same<T> first, Same<T> limit, Step step = 1) {
    using Count = typename Iterations<T>::Count;
    Count count;
    if constexpr (is_integer<T>) {
        count = Unsigned<T>(step == 1 ? Count(limit) - Count(first) : Count(first) - Count(limit));
    } else {
        count = step == 1 ? limit - first : first - limit;
    }
    return {first, Count(step == 1 ? 1 : -1), count - 1, count == 0};
}

// The iteration numbers of a loop nest. take() turns one into loop variables, innermost first.
template <class... Loops> REX_INLINE Iterations<unsigned long> collapse(Loops... loops) {
    return {0, 1, (loops.count() * ...) - 1, (loops.empty || ...)};
}

// A GPU's 64-bit division is a long subroutine. Here each pass finds 20 bits of the quotient from
// a reciprocal that is a little too small, so one pass nearly always does.
template <class T> REX_INLINE T take(unsigned long &index, const Iterations<T> &loop) {
    const unsigned long count = loop.count();
    const float reciprocal = __fdividef(1 - 0x1p-21f, float(count));
    unsigned long rest = index, part;
    index = 0;
#pragma unroll 1
    do {
        part = (unsigned long)(float(rest) * reciprocal);
        index += part;
        rest -= part * count;
    } while (part >> 19);
    const bool is_short = rest >= count;
    index += is_short;
    return loop.at(is_short ? rest - count : rest);
}

// One iteration at a time to each worker, round-robin.
template <class T> REX_INLINE Share<Iterations<T>> each(Iterations<T> loop, Workers workers) {
    return {loop, workers};
}

// The same for a team's threads, which count rounds together. Where the loop and the team have
// constant sizes, the compiler then unrolls it, and each thread has several loads in flight.
template <class T> struct Rounds {
    using Count = typename Iterations<T>::Count;

    Iterations<T> loop;
    Threads threads;
    Count done = 0;
    bool more = !loop.empty && threads.number <= loop.last;

    REX_INLINE Rounds begin() const { return *this; }
    REX_INLINE End end() const { return {}; }
    REX_INLINE bool operator!=(End) const { return more; }
    REX_INLINE T operator*() const { return loop.at(done + threads.number); }
    REX_INLINE void operator++() {
        const Count left = loop.last - done;
        more = left >= threads.count && left - threads.count >= threads.number;
        done += threads.count;
    }
};

template <class T> REX_INLINE Rounds<T> each(Iterations<T> loop, Threads threads) {
    return {loop, threads};
}

// The iterations of a loop that one launch runs: the low halves of their numbers.
struct alignas(8) Window {
    unsigned first, end;
};

// Visits iteration number `origin + thread`, if the loop is that long.
template <class T> struct One {
    using Count = typename Iterations<T>::Count;

    Iterations<T> loop;
    Count k;
    bool more;

    // The last block of the longest loops may count past the largest number.
    REX_INLINE One(Iterations<T> loop, unsigned thread, Count origin = 0)
        : loop(loop), k(origin + thread), more(k < origin ? false : !loop.empty && k <= loop.last) {}

    REX_INLINE One(Iterations<T> loop, unsigned thread, Window window)
        : One(loop, thread, window.first) {
        more = k < window.end && (loop.is_signed || more);
    }

    REX_INLINE One(Iterations<T> loop, unsigned thread, Window window, Count origin)
        : One(loop, thread, sizeof(Count) == 4 ? window.first : origin) {
        more = thread < window.end - window.first && (loop.is_signed || more);
    }

    REX_INLINE One begin() const { return *this; }
    REX_INLINE End end() const { return {}; }
    REX_INLINE bool operator!=(End) const { return more; }
    REX_INLINE T operator*() const {
        const T value = loop.at(k);
        // A signed variable never wraps. Subscripts that are known not to be negative cost less.
        if (sizeof(T) >= 4 && T(-1) < T(1) && loop.step == 1) __builtin_assume(value >= loop.first);
        return value;
    }
    REX_INLINE void operator++() { more = false; }
};

// `One` in the first kernel of a pair, whose launch has checked the host's count, and else a `Share`.
template <class T> struct OneOrMore {
    bool is_one;
    One<T> one;
    Share<Iterations<T>> more;

    REX_INLINE OneOrMore begin() const { return *this; }
    REX_INLINE End end() const { return {}; }
    REX_INLINE bool operator!=(End) const { return is_one ? one.more : more.more; }
    REX_INLINE T operator*() const { return is_one ? *one : *more; }
    REX_INLINE void operator++() { is_one ? ++one : ++more; }
};

// A loop takes several launches if it is too long for one grid, or the number of teams is limited.
// Each is given its `part`: a Window, and for a loop that may be very long the number of its first
// iteration. A kernel that is tuned by hand has no Window.
#define REX_AXIS(axis)                                                                             \
    template <class T> REX_INLINE Share<Iterations<T>> along_##axis(Iterations<T> loop) {          \
        return {loop, {blockIdx.axis * blockDim.axis + threadIdx.axis,                             \
                       gridDim.axis * blockDim.axis}};                                             \
    }                                                                                              \
    template <class T, class... Part>                                                              \
    REX_INLINE One<T> one_along_##axis(Iterations<T> loop, Part... part) {                         \
        return One<T>(loop, blockIdx.axis * blockDim.axis + threadIdx.axis, part...);              \
    }                                                                                              \
    template <class T, class... Part>                                                              \
    REX_INLINE OneOrMore<T> one_or_more_along_##axis(bool is_one, Iterations<T> loop, Part... part) { \
        return {is_one, one_along_##axis(loop, part...), along_##axis(loop)};                      \
    }
REX_AXIS(x)
REX_AXIS(y)
REX_AXIS(z)
#undef REX_AXIS

template <class T> struct Chunks {
    using Count = typename Iterations<T>::Count;

    Iterations<T> loop;
    unsigned long size;
    Count last;
    bool empty;

    REX_INLINE Iterations<T> at(Count chunk) const {
        const Count start = Count(chunk * size), rest = loop.last - start;
        return {loop.at(start), loop.step, rest < size ? rest : Count(size - 1), false};
    }
};

// `size` iterations at a time to each worker, round-robin.
template <class T>
REX_INLINE Share<Chunks<T>> chunks(Iterations<T> loop, Workers workers, unsigned long size) {
    if (size == 0) size = 1;
    return {{loop, size, typename Chunks<T>::Count(loop.last / size), loop.empty}, workers};
}

// At most one chunk to each worker. The first few have one iteration more than the others.
template <class T> REX_INLINE Share<Chunks<T>> evenly(Iterations<T> loop, Workers workers) {
    using Count = typename Iterations<T>::Count;
    const unsigned long share = loop.count() / workers.count, extra = loop.count() % workers.count;
    const unsigned long size = share + (workers.number < extra);
    const unsigned long start = workers.number * share + (workers.number < extra ? workers.number : extra);
    const Iterations<T> part = {loop.at(Count(start)), loop.step, Count(size - 1), size == 0};
    return {{part, size, 0, part.empty}, {0, 1}};
}

// Lets the iterations of a loop with an `ordered` clause end in order. The whole team declares it.
class Order {
    static REX_INLINE volatile unsigned long &next() {
        __shared__ volatile unsigned long iteration;
        return iteration;
    }

    const bool alone;

  public:
    REX_INLINE explicit Order(const Team &team) : alone(team.is_alone()) {
        team.barrier();
        if (!alone && team.number() == 0) next() = 0;
        team.barrier();
    }

    REX_INLINE void await(unsigned long iteration) const {
        if (alone) return;
        while (next() != iteration) __nanosleep(32);
        __threadfence_block();
    }

    REX_INLINE void pass(unsigned long iteration) const {
        if (alone) return;
        await(iteration);
        next() = iteration + 1;
    }
};

// One iteration's place in an Order, which it passes on at the end of the scope.
struct Turn {
    const Order &order;
    const unsigned long iteration;

    REX_INLINE Turn(const Order &order, unsigned long iteration) : order(order), iteration(iteration) {}
    REX_INLINE ~Turn() { order.pass(iteration); }
    REX_INLINE void await() const { order.await(iteration); }
};

} // namespace rex
