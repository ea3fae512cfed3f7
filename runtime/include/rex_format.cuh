// Fortran's `print` and `write`: list-directed, and with a format.

#pragma once

#include "rex_complex.cuh"
#include "rex_fields.cuh"

namespace rex {

// The significant digits that tell all numbers of a kind apart.
REX_INLINE int significant_digits(int bytes) { return bytes == 4 ? 9 : 17; }

class ListOutput {
    Fields fields;
    bool after_text = false;

    REX_INLINE void separate(bool is_text = false) {
        fields.put(' ', !(is_text && after_text));
        after_text = is_text;
    }

    static REX_INLINE Edit edit(int bytes) { return {'g', bytes == 4 ? 16 : 25, significant_digits(bytes), bytes == 4 ? 2 : 3}; }

    // The number without its blanks.
    static REX_OUTLINED Chars trimmed(Fields &alone, double value, int bytes) {
        alone.scale = 1;
        alone.real(value - value == 0 ? edit(bytes) : Edit{'g', 0}, value, bytes);
        return alone.take_trimmed();
    }

  public:
    REX_INLINE void integer(long value, int bytes) {
        separate();
        fields.integer({'i', bytes == 1 ? 4 : bytes == 2 ? 6 : bytes == 4 ? 11 : 20}, value, bytes);
    }

    REX_INLINE void real(double value, int bytes) {
        separate();
        fields.scale = 1;
        fields.real(edit(bytes), value, bytes, 1);
    }

    REX_OUTLINED void complex(Complex<double> value, int bytes) {
        Fields parts;
        const Chars re = trimmed(parts, value.re, bytes), im = trimmed(parts, value.im, bytes);
        separate();
        fields.put(' ', 2 * edit(bytes).width - int(re.length + im.length));
        fields.put('('), fields.put(re), fields.put(','), fields.put(im), fields.put(')');
    }

    REX_INLINE void logical(bool value) { separate(), fields.logical(1, value); }
    REX_INLINE void text(Chars value) { separate(true), fields.put(value); }
    REX_INLINE void end() { fields.end_line(), fields.send(); }
    REX_INLINE Record &record() { return fields; }
};

class FormattedOutput {
    static constexpr int most_groups = 12, endless = 0x7fffffff;

    Fields fields;
    const Chars format;
    const char *const place;
    const bool advances;
    bool has_dollar = false;
    int at = 0;
    // The open parentheses: where each group's descriptors start, and how often it is still to run.
    struct {
        int start, left;
    } groups[most_groups];
    int depth = 0;
    int reversion = 0; // where the format goes on when it has ended before the items
    bool has_edit = false;
    Edit edit = {};
    int repeats = 0;

    REX_OUTLINED void fail(const char *reason) {
        fields.send();
        printf("%s: %s\n", place, reason);
        __trap();
    }

    // The next character that is not a blank, in lower case, or 0 at the end.
    REX_OUTLINED char peek() {
#pragma unroll 1
        while (at < format.length && (format.data[at] == ' ' || format.data[at] == '\t')) at++;
        const char next = at < format.length ? format.data[at] : '\0';
        return 'A' <= next && next <= 'Z' ? next - 'A' + 'a' : next;
    }

    REX_INLINE char take() {
        const char next = peek();
        return at++, next;
    }

    REX_INLINE bool accept(char wanted) { return peek() == wanted && ++at; }

    // It is negative if there is none.
    REX_OUTLINED int number() {
        int value = -1;
#pragma unroll 1
        for (char next; '0' <= (next = peek()) && next <= '9' && value < endless / 10 - 1; at++) {
            value = (value < 0 ? 0 : 10 * value) + (next - '0');
        }
        return value;
    }

    REX_INLINE void string(char quote) {
#pragma unroll 1
        for (; at < format.length; at++) {
            if (format.data[at] == quote && (++at == format.length || format.data[at] != quote)) return;
            fields.put(format.data[at]);
        }
    }

    REX_INLINE void move_to(int column) {
        fields.at = column < fields.start ? fields.start : column;
        if (fields.at < 0) fail("device code cannot move back so far in a long record");
    }

    // Obeys a descriptor that takes no item, and says whether `letter` starts one.
    REX_INLINE bool control(char letter, int count) {
        const int times = count < 0 ? 1 : count;
        switch (letter) {
        case ',': return true;
        case '\'':
        case '"': return string(letter), true;
        case '$': return has_dollar = true;
        case 'x': return fields.at += times, true;
        case 'p': return fields.scale = count < 0 ? 0 : count, true;
        case '+': return true;
        case '-': return fields.scale = -number(), accept('p');
        case '/':
#pragma unroll 1
            for (int line = 0; line < times; line++) fields.end_line();
            return true;
        case 'h':
            if (at + times > format.length) return false;
            return fields.put(Chars(format.data + at, times)), at += times, true;
        case 't':
            if (accept('r')) return fields.at += number(), true;
            if (accept('l')) return move_to(fields.at - number()), true;
            return move_to(fields.start + number() - 1), true;
        case 's':
            fields.plus = accept('p');
            if (!fields.plus) accept('s');
            return true;
        case 'b': return accept('n') || accept('z');
        case 'd':
            if (peek() != 'c' && peek() != 'p') return false;
            return fields.point = take() == 'c' ? ',' : '.', true;
        case 'r':
            letter = take();
            fields.rounding = letter == 'c'   ? Rounding::compatible
                              : letter == 'z' ? Rounding::zero
                              : letter == 'u' ? Rounding::up
                              : letter == 'd' ? Rounding::down
                                              : Rounding::even;
            return true;
        default: return false;
        }
    }

    REX_INLINE void read_edit(char letter, int count) {
        if (letter == 'e' && (peek() == 's' || peek() == 'n')) letter = take();
        edit = {letter, number()};
        if (accept('.')) edit.digits = number();
        if (edit.digits >= 0 && letter != 'f' && letter != 'i' && accept('e')) edit.exponent = number();
        repeats = count < 1 ? 0 : count - 1;
        has_edit = true;
    }

    // Runs the format up to the descriptor for the next item, or until it ends for want of one.
    REX_OUTLINED void advance(bool has_item) {
        if (repeats > 0) return void(repeats--);
#pragma unroll 1
        for (;;) {
            peek();
            const int start = at, count = accept('*') ? endless : number();
            const char letter = take();
            if (letter == '(' && depth < most_groups) {
                if (depth < 2) reversion = depth == 0 ? at : start;
                if (count == endless) has_edit = false;
                groups[depth++] = {at, count < 1 ? 1 : count};
            } else if (depth == 0 || letter == '\0' || letter == '(') {
                return fail("this format is not valid, or its groups nest too deeply");
            } else if (letter == ')' && depth > 1 && groups[depth - 1].left != endless) {
                if (--groups[depth - 1].left > 0) at = groups[depth - 1].start; else depth--;
            } else if (letter == ')') {
                if (!has_item && (depth == 1 || !has_edit)) return;
                if (!has_edit) return fail("this format has no descriptor for an item");
                if (depth == 1 && !has_dollar) fields.end_line();
                at = depth == 1 ? reversion : groups[depth - 1].start;
                has_edit = false;
            } else if (letter == ':') {
                if (!has_item) return;
            } else if (!control(letter, count)) {
                if (has_item) read_edit(letter, count);
                return;
            }
        }
    }

    REX_INLINE bool is_for_bits() const { return edit.letter == 'b' || edit.letter == 'o' || edit.letter == 'z'; }
    REX_INLINE void mismatch() { fail("an item does not suit its edit descriptor"); }

    // Any item under B, O, Z or A.
    REX_OUTLINED void bits(long value, int bytes) {
        if (is_for_bits()) return fields.integer(edit, value, bytes);
        if (edit.letter != 'a') return mismatch();
        fields.characters(edit.width, Chars(reinterpret_cast<char *>(&value), bytes));
    }

  public:
    // `place` is the statement's, for a message.
    REX_INLINE FormattedOutput(Chars format, const char *place, bool advances)
        : format(format), place(place), advances(advances) {}

    REX_OUTLINED void integer(long value, int bytes) {
        advance(true);
        if (edit.letter == 'i' && edit.width >= 0) return fields.integer(edit, value, bytes);
        if (edit.letter == 'g') return fields.integer({'i', edit.width}, value, bytes);
        edit.letter == 'l' ? fields.logical(edit.width, value) : bits(value, bytes);
    }

    REX_OUTLINED void real(double value, int bytes) {
        advance(true);
        Edit own = edit;
        const bool is_open = own.letter == 'g' && own.width == 0 && own.digits < 0;
        if (is_open) own.digits = significant_digits(bytes);
        const char letter = own.letter;
        const bool has_exponent = letter == 'e' || letter == 'd' || letter == 'g';
        if (!(has_exponent || letter == 'f' || letter == 's' || letter == 'n') || own.digits < 0) {
            return bits(bytes == 4 ? __float_as_int(value) : __double_as_longlong(value), bytes);
        }
        if (has_exponent && letter != 'g' && (fields.scale <= -own.digits || fields.scale > own.digits + 1)) {
            return fail("the scale factor is out of range for its edit descriptor");
        }
        fields.real(own, value, bytes, is_open && fields.scale > 0);
    }

    REX_INLINE void complex(Complex<double> value, int bytes) { real(value.re, bytes), real(value.im, bytes); }

    REX_OUTLINED void logical(bool value) {
        advance(true);
        if (edit.letter != 'l' && edit.letter != 'g') return mismatch();
        fields.logical(edit.width, value);
    }

    REX_OUTLINED void text(Chars value) {
        advance(true);
        if (edit.letter != 'a' && edit.letter != 'g') return mismatch();
        fields.characters(edit.width, value);
    }

    REX_OUTLINED void end() {
        advance(false);
        advances && !has_dollar ? fields.end_line() : fields.fill();
        fields.send();
    }

    REX_INLINE Record &record() { return fields; }
    REX_INLINE void finish() { advance(false); }
};

// These have frames of their own. Inlined, each statement would add a record to the kernel's.
template <class... Values> REX_OUTLINED void print(Values... values) {
    Items<ListOutput> items;
    (items.put(values), ...);
    items.output.end();
}

template <bool Advances = true, class... Values>
REX_OUTLINED void write(const char *place, Chars format, Values... values) {
    Items<FormattedOutput> items{{format, place, Advances}};
    (items.put(values), ...);
    items.output.end();
}

// The text of an internal `write`, without a format and with one.
struct Listed : Items<ListOutput> {
    template <class... Values> REX_OUTLINED explicit Listed(Values... values) {
        output.record().is_internal = true;
        (put(values), ...);
    }

    REX_INLINE operator Chars() { return output.record(); }
};

struct Formatted : Items<FormattedOutput> {
    template <class... Values>
    REX_OUTLINED Formatted(const char *place, Chars format, Values... values) : Items{{format, place, true}} {
        output.record().is_internal = true;
        (put(values), ...);
        output.finish();
    }

    REX_INLINE operator Chars() { return output.record(); }
};

} // namespace rex
