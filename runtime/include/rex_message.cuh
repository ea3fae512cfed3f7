// What a kernel says before it stops the program.
//
// A kernel has the registers of its deepest call, taken or not, and rex_format.cuh needs about 70.
// So rex turns these formats into templates, and nothing here calls more than one level down.
//
// A template has `%width.digits` and a letter for each item, where both numbers may be missing. The
// letter says how a real is laid out: as under F (`f`), E (`e`) or ES (`s`), or as suits it (`g`).
// With `*`, any item is as in list-directed output. All elements of an array take the same field.

#pragma once

#include "rex_items.cuh"

namespace rex {

class MessageOutput {
    static constexpr int capacity = 511, most_digits = 15;

    char line[capacity + 1];
    int length = 0;
    const char *rest;
    int width, digits;
    char letter;

    REX_INLINE void put(char character) {
        if (length < capacity) line[length++] = character;
    }

    // Moves what starts at `start` to the right end of its field.
    REX_INLINE void align(int start, int field) {
        const int gap = start + field - length;
        if (gap <= 0 || length + gap > capacity) return;
        length += gap;
#pragma unroll 1
        for (int at = length - 1; at >= start; at--) line[at] = at - gap >= start ? line[at - gap] : ' ';
    }

    // At least so many digits, with a point before the last `after` of them unless that is negative.
    REX_INLINE void put_digits(unsigned long value, int least, int after = -1) {
        int from = length;
#pragma unroll 1
        for (int place = 0; place < least || value != 0; place++, value /= 10) {
            if (place == after) put('.');
            put('0' + value % 10);
        }
#pragma unroll 1
        for (int to = length - 1; from < to; from++, to--) {
            const char first = line[from];
            line[from] = line[to], line[to] = first;
        }
    }

    REX_INLINE int number() {
        int value = 0;
#pragma unroll 1
        while ('0' <= *rest && *rest <= '9') value = 10 * value + (*rest++ - '0');
        return value;
    }

  public:
    REX_INLINE explicit MessageOutput(const char *pattern) : rest(pattern) {}
    REX_INLINE operator Chars() const { return {line, length}; }
    REX_INLINE const char *terminated() { return line[length] = '\0', line; }

    // Copies the template up to its next field.
    REX_OUTLINED void advance() {
#pragma unroll 1
        while (*rest) {
            const char next = *rest++;
            if (next != '%' || *rest == '%') {
                put(next), rest += next == '%';
                continue;
            }
            width = number();
            digits = *rest == '.' ? (rest++, number()) : -1;
            letter = *rest++;
            return;
        }
    }

    REX_OUTLINED void text(Chars value) {
        const int start = length;
#pragma unroll 1
        for (int at = 0; at < value.length && (width == 0 || at < width); at++) put(value.data[at]);
        align(start, width);
    }

    REX_INLINE void logical(bool value) {
        if (letter == '*') width = 2;
        text(Chars(value ? "T" : "F", 1));
    }

    REX_OUTLINED void integer(long value, int bytes) {
        const int start = length;
        if (value < 0) put('-');
        put_digits(value < 0 ? 0ul - value : value, letter == 'i' && digits > 0 ? digits : 1);
        align(start, letter != '*' ? width : bytes == 8 ? 21 : bytes == 4 ? 12 : 3 + 2 * bytes);
    }

    REX_OUTLINED void real(double value, int bytes) {
        const int start = length;
        if (letter == '*') put(' '), put(' ');
        if (value < 0) put('-');
        value = ::fabs(value);
        if (!(value - value == 0)) {
#pragma unroll 1
            for (const char *word = value == value ? "Infinity" : "NaN"; *word; word++) put(*word);
            return align(start, width);
        }
        // The value is `lead` times ten to the `power`.
        double lead = value;
        int power = 0, after = digits >= 0 ? digits : bytes == 4 ? 8 : most_digits;
#pragma unroll 1
        for (; lead >= 10; power += lead >= 1e10 ? 10 : 1, lead *= lead >= 1e10 ? 1e-10 : 0.1) {}
#pragma unroll 1
        for (; 0 < lead && lead < 1; power -= lead < 1e-9 ? 10 : 1, lead *= lead < 1e-9 ? 1e10 : 10) {}
        if (after > most_digits) after = most_digits;
        const bool is_open = letter != 'f' && letter != 'e' && letter != 's';
        const bool is_fixed = is_open ? -1 <= power && power < after : letter == 'f' && power + after < 18;
        if (is_open) after -= is_fixed ? power + 1 : 1;
        const bool starts_with_zero = letter == 'e' && value != 0;
        if (is_fixed) lead = value;
        double limit = 10;
#pragma unroll 1
        for (int place = starts_with_zero; place < after; place++) lead *= 10, limit *= 10;
        if (!is_fixed && lead + 0.5 >= limit) lead *= 0.1, power++;
        put_digits((unsigned long)(lead + 0.5), after + 1, after);
        if (!is_fixed) {
            power += starts_with_zero;
            put('E'), put(power < 0 ? '-' : '+');
            put_digits(power < 0 ? -power : power, 2);
        }
        align(start, width);
    }

    REX_INLINE void complex(Complex<double> value, int bytes) { real(value.re, bytes), real(value.im, bytes); }
};

// The text of an internal `write`, or of a concatenation.
struct Message : Items<MessageOutput> {
    template <class... Values>
    REX_INLINE explicit Message(const char *pattern, Values... values) : Items{MessageOutput(pattern)} {
        ((output.advance(), put(values)), ...);
        output.advance();
    }

    REX_INLINE operator Chars() const { return output; }
};

// Unrolled, this loop would take more registers than all the rest.
REX_INLINE void assign(Chars target, const Message &message) {
    const Chars value = message;
#pragma unroll 1
    for (int at = 0; at < target.length; at++) target.data[at] = at < value.length ? value.data[at] : ' ';
}

// One `printf` writes all of it, so that threads do not mix their lines.
template <class... Values> REX_INLINE void say(const char *pattern, Values... values) {
    printf("%s", Message(pattern, values...).output.terminated());
}

} // namespace rex
