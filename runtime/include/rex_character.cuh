// Fortran's character type. Positions count from one, and a shorter value is padded with blanks.

#pragma once

#include "rex_array.cuh"

namespace rex {

// Characters that are held in place.
template <Index Length> struct Text {
    using rex_starts_with_byte = void;
    char data[Length ? Length : 1];

    static REX_INLINE constexpr Text of(Chars value) {
        Text text{};
        for (Index at = 0; at < Length; at++) {
            text.data[at] = at < value.length ? value.data[at] : ' ';
        }
        return text;
    }

    REX_INLINE constexpr operator Chars() const { return {data, Length}; }
};

// Characters of one thread whose number is known only at run time.
class AutomaticText {
    Index length;
    Buffer<char, 512> storage;

  public:
    REX_INLINE explicit AutomaticText(Index length)
        : length(length < 0 ? 0 : length), storage(length) {}

    REX_INLINE operator Chars() const { return {storage.data(), length}; }
};

// A copy for `printf`.
class Terminated {
    Buffer<char, 512> storage;

  public:
    REX_INLINE explicit Terminated(Chars value) : storage(value.length + 1) {
        for (Index at = 0; at < value.length; at++) storage.data()[at] = value.data[at];
        storage.data()[value.length] = '\0';
    }

    REX_INLINE const char *text() const { return storage.data(); }
};

REX_INLINE Chars substring(Chars whole, Index first, Index last) {
    return last < first ? Chars(whole.data, 0) : Chars(whole.data + (first - 1), last - first + 1);
}

REX_INLINE Chars substring(Chars whole, Index first) {
    return substring(whole, first, whole.length);
}

// The two may overlap.
REX_INLINE void assign(Chars target, Chars value) {
    const Index common = target.length < value.length ? target.length : value.length;
    const bool backwards = target.data > value.data;
    for (Index done = 0; done < common; done++) {
        const Index at = backwards ? common - 1 - done : done;
        target.data[at] = value.data[at];
    }
    for (Index at = common; at < target.length; at++) target.data[at] = ' ';
}

// Less than, equal to or greater than zero.
REX_INLINE int compare(Chars left, Chars right) {
    for (Index at = 0; at < left.length || at < right.length; at++) {
        const unsigned char one = at < left.length ? left.data[at] : ' ';
        const unsigned char other = at < right.length ? right.data[at] : ' ';
        if (one != other) return one - other;
    }
    return 0;
}

REX_INLINE Text<1> character(int code) { return {{char(code)}}; }
REX_INLINE int ichar(Chars one) { return static_cast<unsigned char>(one.data[0]); }
REX_INLINE Index len(Chars string) { return string.length; }

REX_INLINE Index len_trim(Chars string) {
    Index length = string.length;
    while (length > 0 && string.data[length - 1] == ' ') length--;
    return length;
}

// The first or last position up to `count` that passes a test, or zero.
template <class Test> REX_INLINE Index find_position(Index count, bool back, Test test) {
    for (Index tried = 0; tried < count; tried++) {
        const Index position = back ? count - tried : tried + 1;
        if (test(position)) return position;
    }
    return 0;
}

REX_INLINE Index index(Chars string, Chars part, bool back = false) {
    return find_position(string.length - part.length + 1, back, [&](Index at) {
        return compare(substring(string, at, at + part.length - 1), part) == 0;
    });
}

REX_INLINE Index scan(Chars string, Chars set, bool back = false) {
    return find_position(string.length, back,
                         [&](Index at) { return index(set, substring(string, at, at)) != 0; });
}

REX_INLINE Index verify(Chars string, Chars set, bool back = false) {
    return find_position(string.length, back,
                         [&](Index at) { return index(set, substring(string, at, at)) == 0; });
}

} // namespace rex
