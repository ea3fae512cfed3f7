// The exact decimal digits of a real number.

#pragma once

#include "rex_items.cuh"

namespace rex {

// `even` and `compatible` go to the nearest, and differ in a tie.
enum class Rounding : char { even, compatible, zero, up, down };

// A finite number as a whole number times a power of ten.
class Decimal {
    static constexpr unsigned base = 1000000000;

    unsigned parts[88]; // nine digits each, from the lowest; a double has at most 767
    int count, scale;

    static REX_INLINE unsigned power_of_ten(int exponent) {
        unsigned power = 1;
#pragma unroll 1
        while (exponent-- > 0) power *= 10;
        return power;
    }

    // From part `at` on.
    REX_OUTLINED void multiply_and_add(int at, unsigned factor, unsigned long carry) {
#pragma unroll 1
        for (; at < count || carry != 0; at++) {
#pragma unroll 1
            while (count <= at) parts[count++] = 0;
            carry += (unsigned long)parts[at] * factor;
            parts[at] = carry % base;
            carry /= base;
        }
    }

  public:
    bool negative;

    REX_OUTLINED explicit Decimal(double value) {
        const unsigned long bits = __double_as_longlong(value), hidden = 1ul << 52;
        const int biased = bits >> 52 & 0x7ff;
        int twos = (biased ? biased : 1) - 1075;
        negative = bits >> 63, count = 0, scale = twos < 0 ? twos : 0;
        multiply_and_add(0, 1, bits % hidden + (biased ? hidden : 0));
        // A half is five tenths.
        const unsigned prime = twos < 0 ? 5 : 2;
#pragma unroll 1
        for (int left = twos < 0 ? -twos : twos; left > 0;) {
            unsigned factor = 1;
#pragma unroll 1
            for (; left > 0 && factor < base / 5; left--) factor *= prime;
            multiply_and_add(0, factor, 0);
        }
    }

    REX_INLINE bool is_zero() const { return count == 0; }
    REX_INLINE void shift(int powers) { scale += powers; }

    // The least `n` for which it is below 10^n, or 0 for zero.
    REX_OUTLINED int magnitude() const {
        if (count == 0) return 0;
        int digits = 9 * (count - 1) + scale;
#pragma unroll 1
        for (unsigned top = parts[count - 1]; top != 0; top /= 10) digits++;
        return digits;
    }

    // The digit that stands for 10^power.
    REX_OUTLINED int digit(int power) const {
        const int at = power - scale;
        return at < 0 || at / 9 >= count ? 0 : parts[at / 9] / power_of_ten(at % 9) % 10;
    }

    // Whether rounding to a multiple of 10^power takes it further from zero.
    REX_OUTLINED bool rounds_away(int power, Rounding mode) const {
        const int first = digit(power - 1);
        bool more = false;
#pragma unroll 1
        for (int at = power - 2; at >= scale && !more; at--) more = digit(at) != 0;
        if (mode == Rounding::even) return first > 5 || (first == 5 && (more || digit(power) % 2));
        if (mode == Rounding::compatible) return first >= 5;
        return mode == (negative ? Rounding::down : Rounding::up) && (first != 0 || more);
    }

    // Its magnitude once it is rounded to so many significant digits.
    REX_OUTLINED int magnitude(int digits, Rounding mode) const {
        const int top = magnitude();
        int at = top;
#pragma unroll 1
        while (at > top - digits && digit(at - 1) == 9) at--;
        return top + (at == top - digits && rounds_away(at, mode));
    }

    // Makes it a multiple of 10^power.
    REX_OUTLINED void round(int power, Rounding mode) {
        const int at = power - scale;
        if (at <= 0) return;
        const bool away = rounds_away(power, mode);
        if (at / 9 >= count) {
            count = 0, scale = power;
            return multiply_and_add(0, 1, away);
        }
        const unsigned unit = power_of_ten(at % 9);
#pragma unroll 1
        for (int part = 0; part < at / 9; part++) parts[part] = 0;
        parts[at / 9] -= parts[at / 9] % unit;
        multiply_and_add(at / 9, 1, away ? unit : 0);
#pragma unroll 1
        while (count > 0 && parts[count - 1] == 0) count--;
    }
};

} // namespace rex
