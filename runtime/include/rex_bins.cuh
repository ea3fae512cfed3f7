// Reductions of arrays whose elements are only updated, such as histograms. No thread has a copy:
//
//     h_bins(h[k]) += x;
//
// updates a temporary that starts as the identity, and then combines it atomically into the block's
// bins in shared memory. An array that is too large for those has one set for the whole grid.

#pragma once

#include "rex_reduce.cuh"
#include "rex_sums.cuh"

namespace rex {

template <int Bytes> struct BinRoom {
    alignas(8) char bytes[Bytes];
};

template <class Operator, class T, int Rank> class Bins {
    // A complex number has a bin for each part.
    using Number = Choose<__is_class(T), Choose<sizeof(T) == 8, float, double>, T>;
    static constexpr int parts = sizeof(T) / sizeof(Number);
    // Any other operation gives the same bits in any order.
    static constexpr bool is_sum = is_real<Number> && is_same<Operator, Sum>;
    using Steady = SteadySum<Number>;
    using Word = Choose<is_sum, unsigned long long, Number>;
    static constexpr int words = is_sum ? Steady::words : 1;
    // The last block ends sums of up to this size, and a second launch larger ones.
    static constexpr Index last_block_bytes = 16384;

    const Team team;
    const Array<T, Rank> original;
    const Index count;
    Word *const own;
    League *const league;
    Word *const all;
    // Lanes take different sets of the block's bins, so that they seldom meet. 0 if none fits.
    unsigned sets = 0;

    template <class Value = Number> static REX_INLINE Value identity() {
        Value value;
        Operator::start(value, value);
        return value;
    }

    static REX_INLINE Number &part(T &value, Index at) { return reinterpret_cast<Number *>(&value)[at]; }

    REX_INLINE Number &result(Index bin) const { return part(original.flat(bin / parts), bin % parts); }

    struct Update {
        const Bins *bins;
        Index bin;
        T value;

        REX_INLINE Update() : value(identity<T>()) {}
        REX_INLINE ~Update() {
            for (int at = 0; at < parts; at++) {
                if (part(value, at) != identity()) bins->combine(bin * parts + at, part(value, at));
            }
        }
    };

  public:
    // The whole team declares it. Sums that a `league` reduces have words in its scratch memory.
    template <int Bytes>
    REX_INLINE Bins(const Team &team, Array<T, Rank> original, BinRoom<Bytes> &room, League *league)
        : team(team), original(original), count(original.size() * parts), own((Word *)room.bytes), league(league),
          all(league ? league->take<Word>(count * words) : nullptr) {
        if (team.is_alone()) return;
        for (sets = 32; sets > 0 && sets * count * words * sizeof(Word) > Bytes;) sets /= 2;
#pragma unroll 1
        for (unsigned i = team.number(); i < sets * count * words; i += team.count()) own[i] = is_sum ? 0 : identity();
        team.barrier();
    }

    // `element` is named as if the original were contiguous, and is not touched.
    REX_INLINE T &operator()(const T &element, Update &&update = {}) const {
        update.bins = this;
        update.bin = &element - original.data;
        return update.value;
    }

    // The whole team calls it.
    REX_INLINE void finish() const {
        team.barrier();
        if constexpr (is_sum) {
#pragma unroll 1
            for (unsigned word = team.number(); sets > 1 && word < count * words; word += team.count()) {
                Steady::merge(own + word * sets, sets);
            }
            if (sets > 1) team.barrier();
        }
        // The first threads have other duties.
#pragma unroll 1
        for (unsigned bin = team.count() - 1 - team.number(); sets > 0 && bin < count; bin += team.count()) {
            if constexpr (is_sum) {
                const double sum = Steady{own + bin * sets, count * sets}.value();
                if (sum != 0) pass_on(bin, sum);
            } else {
                Number value = own[bin * sets];
#pragma unroll 1
                for (unsigned set = 1; set < sets; set++) Operator::combine(value, own[bin * sets + set]);
                if (value != identity()) pass_on(bin, value);
            }
        }
        team.barrier();
        if (league && count * Index(sizeof(Number)) <= last_block_bytes && league->arrives_last(team)) {
            store(team.number(), team.count());
        }
    }

    // All that the second launch does.
    REX_INLINE void end() const {
        if (count * Index(sizeof(Number)) <= last_block_bytes) return;
        store(Index(block_in_grid()) * team.count() + team.number(), Index(grid_size()) * team.count());
    }

  private:
    REX_INLINE void combine(Index bin, Number value) const {
        const unsigned at = unsigned(bin) * sets + (team.number() & (sets - 1));
        if constexpr (is_sum) {
            const bool is_warp_wide = sets < 32 && rex::is_warp_wide(bin);
            if (sets > 0) return Steady{own + at, count * sets}.add(value, is_warp_wide);
            pass_on(bin, value, is_warp_wide);
        } else if (sets > 0) {
            update(own[at], value);
        } else {
            pass_on(bin, value);
        }
    }

    template <class Value> REX_INLINE void pass_on(Index bin, Value value, bool is_warp_wide = false) const {
        if constexpr (is_sum) {
            if (league) return Steady{all + bin, count}.add(value, is_warp_wide);
        }
        update(result(bin), Number(value));
    }

    static REX_INLINE void update(Number &into, Number value) {
        if constexpr (is_real<Number> && !is_sum) {
            // Which of two zeros stays must not depend on the order.
            if (!is_private(into)) {
                if (value == value) extreme<Operator>(into, value);
                return;
            }
        }
        atomic_update<Operator>(into, value);
    }

    REX_INLINE void store(Index first, Index stride) const {
        if constexpr (is_sum) {
#pragma unroll 1
            for (Index bin = first; bin < count; bin += stride) {
                const double sum = Steady{all + bin, count}.value();
                if (sum != 0) result(bin) += sum;
            }
        }
    }
};

template <class Operator, class T, int Rank, int Bytes>
REX_INLINE Bins<Operator, T, Rank> bins(const Team &team, Array<T, Rank> original, BinRoom<Bytes> &room,
                                        League *league = nullptr) {
    return {team, original, room, league};
}

} // namespace rex
