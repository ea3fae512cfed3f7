// The fields of Fortran's output records, as gfortran writes them.

#pragma once

#include "rex_decimal.cuh"

namespace rex {

// The output of one statement. Unless it is long, one `printf` writes it, so that threads do not
// mix their lines.
class Record {
    static constexpr int capacity = 511;

    char text[capacity + 1];
    int length = 0;

  public:
    // Places in the text: of the next character, and of the first of the present line.
    int at = 0, start = 0;
    bool is_internal = false; // it is for a variable, and must not be printed

    REX_INLINE operator Chars() const { return {text, length}; }

    REX_OUTLINED void put(char character, int times = 1) {
#pragma unroll 1
        for (; times > 0; times--) {
#pragma unroll 1
            do {
                if (length == capacity && at >= length) send();
                if (at >= length) text[length++] = ' ';
            } while (at >= length);
            text[at++] = character;
        }
    }

    REX_OUTLINED void put(Chars characters) {
#pragma unroll 1
        for (Index each = 0; each < characters.length; each++) put(characters.data[each]);
    }

    REX_INLINE void end_line() {
        at = length;
        put('\n');
        start = at;
    }

    // The blanks that the position has passed over.
    REX_INLINE void fill() {
        const int gap = at - length;
        at = length;
        put(' ', gap);
    }

    // What was put since the last call, without the blanks around it.
    REX_INLINE Chars take_trimmed() {
        int first = start, last = length;
        while (text[first] == ' ') first++;
        while (text[last - 1] == ' ') last--;
        start = length;
        return {text + first, last - first};
    }

    REX_OUTLINED void send() {
        if (is_internal && length == capacity) {
            printf("rex: an internal write in device code has over %d characters\n", capacity);
            __trap();
        }
        text[length] = '\0';
#pragma unroll 1
        for (int from = 0; from < length; from++) {
            printf("%s", text + from);
#pragma unroll 1
            while (text[from]) from++;
            if (from < length) printf("%c", 0);
        }
        at -= length, start -= length, length = 0;
    }
};

// A data edit descriptor, such as `es12.4e3`. A number that it leaves out is negative.
struct Edit {
    char letter; // lower case; 's' for ES and 'n' for EN
    int width, digits = -1, exponent = -1;
};

class Fields : public Record {
    bool lone_zero; // a field of no given width has one before its point

    // Pads a field for so many characters. If they do not fit, it is filled with asterisks.
    REX_INLINE bool begin(int width, int needed) {
        const bool fits = width <= 0 || needed <= width;
        put(fits ? ' ' : '*', fits ? width - needed : width);
        return fits;
    }

    static REX_OUTLINED int count_digits(unsigned long value, unsigned radix) {
        int count = 0;
#pragma unroll 1
        for (; value != 0; value /= radix) count++;
        return count;
    }

    REX_OUTLINED void put_digits(unsigned long value, unsigned radix, int count) {
#pragma unroll 1
        while (count-- > 0) {
            unsigned long rest = value;
#pragma unroll 1
            for (int place = 0; place < count; place++) rest /= radix;
            const int digit = rest % radix;
            put(digit < 10 ? '0' + digit : 'A' + digit - 10);
        }
    }

    REX_INLINE char sign(bool negative) const { return negative ? '-' : plus ? '+' : '\0'; }

    REX_OUTLINED void not_finite(int width, double value) {
        const char mark = value != value ? '\0' : sign(value < 0);
        if (value != value) {
            if (begin(width, 3)) put(Chars("NaN"));
            return;
        }
        // A plus sign is left out where it alone does not fit.
        const int marks = mark == '-' || (mark && width != 3), letters = width >= 8 + marks ? 8 : 3;
        if (!begin(width, marks + letters)) return;
        put(mark, marks);
        put(Chars("Infinity", letters));
    }

    // A rounded number, with so many digits before and after its point, and room for what follows.
    REX_OUTLINED bool put_number(const Decimal &number, int width, int before, int after, int rest) {
        const char mark = sign(number.negative);
        const int needed = (mark != 0) + before + 1 + after + rest;
        const bool has_zero = before == 0 && (after == 0 || (width > 0 ? needed < width : lone_zero));
        if (!begin(width, needed + has_zero)) return false;
        put(mark, mark != 0);
#pragma unroll 1
        for (int power = before + has_zero - 1; power >= -after; power--) {
            put(point, power == -1);
            put('0' + number.digit(power));
        }
        put(point, after == 0);
        return true;
    }

    REX_OUTLINED bool fixed(Decimal &number, int width, int digits) {
        number.round(-digits, rounding);
        return put_number(number, width, number.magnitude() > 0 ? number.magnitude() : 0, digits, 0);
    }

    REX_OUTLINED void exponential(Decimal &number, Edit edit) {
        int before = edit.letter == 's' ? 1 : scale, after = edit.digits;
        if (edit.letter == 'e' || edit.letter == 'd' || edit.letter == 'g') after -= scale > 0 ? scale - 1 : 0;
        const auto leading = [](int magnitude) { return (magnitude % 3 + 5) % 3 + 1; };
        if (edit.letter == 'n') before = leading(number.magnitude());
        const int top = number.magnitude(before + after, rounding);
        if (edit.letter == 'n') before = number.is_zero() ? 1 : leading(top);
        const int power = number.is_zero() ? 0 : top - before;
        number.shift(-power);
        number.round(-after, rounding);

        const unsigned size = power < 0 ? -power : power;
        const int least = size == 0 ? 1 : count_digits(size, 10);
        const bool is_open = edit.exponent == 0 || (edit.exponent < 0 && edit.width == 0);
        const int digits = is_open ? least : edit.exponent > 0 ? edit.exponent : least < 3 ? 2 : 3;
        const bool has_letter = is_open || edit.exponent > 0 || least < 3;
        const int rest = edit.width == 0 && power == 0 ? 0 : has_letter + 1 + digits;
        if (least > digits) return put('*', edit.width > 0 ? edit.width : 1);
        if (!put_number(number, edit.width, before > 0 ? before : 0, after, rest) || rest == 0) return;
        put(edit.letter == 'd' ? 'D' : 'E', has_letter);
        put(power < 0 ? '-' : '+');
        put_digits(size, 10, digits);
    }

    // Whether gfortran takes a number to round to 10^top, which it decides in the number's own type.
    template <class T> static REX_INLINE bool reaches(T value, int top, int digits) {
        T limit = top < 0 ? T(0.1) : 1, unit = 1;
#pragma unroll 1
        for (int place = 0; place < digits; place++) limit *= place < top ? 10 : 1, unit *= 10;
        return ::fabs(value) >= limit * (1 - T(0.5) / unit);
    }

  public:
    // What the control edit descriptors set.
    int scale = 0;
    bool plus = false;
    char point = '.';
    Rounding rounding = Rounding::even;

    // I, B, O or Z.
    REX_OUTLINED void integer(Edit edit, long value, int bytes) {
        const char letter = edit.letter;
        const unsigned radix = letter == 'b' ? 2 : letter == 'o' ? 8 : letter == 'z' ? 16 : 10;
        unsigned long size = radix == 10 && value < 0 ? 0ul - value : value;
        if (radix != 10 && bytes < 8) size &= (1ul << 8 * bytes) - 1;
        const int least = edit.digits < 0 ? 1 : edit.digits, own = count_digits(size, radix);
        const int digits = own > least ? own : least;
        if (digits == 0) return put(' ', edit.width > 0 ? edit.width : 1);
        const char mark = radix == 10 ? sign(value < 0) : '\0';
        if (!begin(edit.width, (mark != 0) + digits)) return;
        put(mark, mark != 0);
        put_digits(size, radix, digits);
    }

    // F, E, D, ES, EN or G. In exponent form, G writes `fewer` digits fewer.
    REX_OUTLINED void real(Edit edit, double value, int bytes, int fewer = 0) {
        if (!(value - value == 0)) return not_finite(edit.width, value);
        Decimal number(value);
        lone_zero = edit.letter != 'f';
        if (edit.letter == 'f') {
            number.shift(scale);
            fixed(number, edit.width, edit.digits);
            return;
        }
        if (edit.letter == 'g') {
            int top = number.is_zero() ? 1 : number.magnitude(edit.digits, rounding);
            if (rounding == Rounding::even && -1 <= top && top <= edit.digits) {
                top += bytes == 4 ? reaches<float>(value, top, edit.digits) : reaches<double>(value, top, edit.digits);
            }
            const int blanks = edit.width == 0 ? 0 : edit.exponent < 0 ? 4 : edit.exponent + 2;
            if (0 <= top && top <= edit.digits) {
                if (edit.width > 0 && edit.width <= blanks) return put('*', edit.width);
                return put(fixed(number, edit.width - blanks, edit.digits - top) ? ' ' : '*', blanks);
            }
            edit.digits -= fewer;
        }
        exponential(number, edit);
    }

    REX_INLINE void logical(int width, bool value) {
        put(' ', width - 1);
        put(value ? 'T' : 'F');
    }

    REX_INLINE void characters(int width, Chars value) {
        if (width > 0 && width < value.length) value.length = width;
        put(' ', width - int(value.length));
        put(value);
    }
};

} // namespace rex
