// Floating-point sums that any number of threads add to, and whose bits do not depend on the order.
//
// A value is cut into digits of 20 bits, at fixed places. A sum has a few words, and digits of place
// `p` go to word `p % words`. Each word keeps the exact total of the highest place that it has seen. So
// a sum is exact to at least 60 bits (for `float`, 40) below the top of its largest term.

#pragma once

#include "rex_atomic.cuh"

namespace rex {

template <class T> struct SteadySum {
    // A place in the top 7 bits, or 0 if it has none yet; under that, a total with a bias.
    using Word = unsigned long long;
    static constexpr int words = sizeof(T) == 4 ? 3 : 4;

    Word *first;
    Index stride; // between its words

    // The lanes of a warp that all add to one element say so, as one of them can then do it.
    REX_INLINE void add(double value, bool is_warp_wide = false) const {
        const long bits = __double_as_longlong(value);
        const int exponent = bits >> 52 & 0x7ff;
        long mantissa = (bits & ((1l << 52) - 1)) | long(exponent != 0) << 52;
        // The position of the mantissa's lowest bit.
        int position = width + (exponent != 0 ? exponent - 1 : 0);
        if (exponent == 0x7ff) {
            // A NaN counts as both infinities.
            mantissa = value != value ? (1l << width) + 1 : 1;
            position = width * (plus_infinity + (value < 0));
        }
        int top = (position + 52) / width;
        if (exponent == 0x7ff) top = minus_infinity;
        if (is_warp_wide) top = over_warp(top, [](int a, int b) { return a < b ? b : a; });
#pragma unroll 1
        for (int place = top; place > top - words; place--) {
            const int shift = place * width - position;
            int digit = shift > 52 || shift <= -width ? 0 : (shift < 0 ? Word(mantissa) << -shift : mantissa >> shift) & mask;
            if (bits < 0) digit = -digit;
            // Digits that cancel still take their word.
            bool has_digit = digit != 0;
            if (is_warp_wide) {
                has_digit = __any_sync(~0u, has_digit) && thread_in_block() % 32 == 0;
                digit = over_warp(digit, [](int a, int b) { return a + b; });
            }
            if (has_digit) put(place, digit);
        }
    }

    // Adds so many words, each of which is the same word of some sum, into the first.
    static REX_INLINE void merge(Word *all, unsigned count) {
        Word merged = all[0];
#pragma unroll 1
        for (unsigned at = 1; at < count; at++) {
            const Word word = all[at];
            if (place_of(word) > place_of(merged)) {
                merged = word;
            } else if (word != 0 && place_of(word) == place_of(merged)) {
                merged += total_of(word);
                check(merged);
            }
        }
        all[0] = merged;
    }

    // Nobody may still be adding.
    REX_INLINE double value() const {
        Word all[words];
        int top = 0;
#pragma unroll
        for (int at = 0; at < words; at++) {
            all[at] = *(volatile Word *)&first[at * stride];
            if (place_of(all[at]) > top) top = place_of(all[at]);
        }
        if (top == 0) return 0;
        if (top == plus_infinity) return INFINITY;
        if (top == minus_infinity) return place_of(all[plus_infinity % words]) == plus_infinity ? NAN : -INFINITY;
        double sum = 0;
#pragma unroll 1
        for (int place = top; place > top - words; place--) {
            Word found = bias;
#pragma unroll
            for (const Word word : all) {
                if (place > 0 && place_of(word) == place) found = word;
            }
            sum = sum * (1 << width) + double(total_of(found));
        }
        // In two steps, as the whole factor may be too small for a `double`.
        const int scale = (top - words) * width - 1074;
        const double half = __longlong_as_double(long(1023 + scale / 2) << 52);
        return sum * half * half;
    }

  private:
    static constexpr int width = 20, plus_infinity = 120, minus_infinity = 121;
    static constexpr long mask = (1 << width) - 1, bias = 1l << 56;

    static REX_INLINE int place_of(Word word) { return word >> 57; }
    static REX_INLINE long total_of(Word word) { return long(word & (2 * bias - 1)) - bias; }

    // To fill half of a word takes over 2^35 terms.
    static REX_INLINE void check(Word word) {
        if (Word(total_of(word) + bias / 2) >= Word(bias)) __trap();
    }

    REX_INLINE void put(int place, long digit) const {
        Word *const word = &first[unsigned(place) % words * stride];
        Word seen = *(volatile Word *)word;
        while (place_of(seen) < place) {
            const Word found = atomicCAS(word, seen, (Word(place) << 57) + bias + digit);
            if (found == seen) return;
            seen = found;
        }
        if (place_of(seen) > place) return;
        check(seen);
        // If a higher place has taken the word meanwhile, the digit is taken out of it again.
        for (int meant = place, found; (found = place_of(atomicAdd(word, Word(digit)))) != meant; digit = -digit) {
            meant = found;
        }
    }
};

} // namespace rex
