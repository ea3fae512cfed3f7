// The parts of the C++ standard library that device code may use, but that the host's headers
// give only to the host. The program's own namespace has a `std` that adds them to the real one.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>
#if __cplusplus >= 202002L
#include <concepts>
#include <numbers>
#endif

#include "rex_complex.cuh"

namespace rex {

template <class T> REX_INLINE const T &as_const(const T &object) { return object; }

// The constants of classes have no storage on the device. These are their copies.
template <class T> struct Held {
    T value;
};
// CUDA 12.1 casts only to a type that something has instantiated.
template <class T, int = sizeof(Held<T>)> using Holder = Held<T>;
template <const auto &Constant>
static __device__ constexpr auto held =
    __builtin_bit_cast(Holder<::std::remove_reference_t<decltype(Constant)>>, Constant);

// The value of an `integral_constant`. The same text may have a plain number in another instance.
template <class T, T Value> REX_INLINE constexpr T value_of(::std::integral_constant<T, Value>) {
    return Value;
}
template <class T, class = ::std::enable_if_t<!::std::is_class_v<T>>>
REX_INLINE constexpr T value_of(T number) { return number; }

// Stands for the parameters of a constructor that has types which only the host knows.
template <int...> struct HostArguments {};

// An empty array of these keeps a class from being plain data, as members that stay on the host
// do there. A derived class then puts its own members in the tail padding, on both sides.
class NotPlain {
    char hidden;
};

// A function of <cmath> in a template. It computes in `double` unless all arguments are `float`,
// where CUDA has no overload for integers, or one that keeps `float`.
template <class... T> using Promoted = Choose<(is_same<T, float> && ...), float, double>;
#define REX_PROMOTING(name) [](auto... x) { using Real = rex::Promoted<decltype(x)...>; return ::name(Real(x)...); }

// The iterator of a loop that is shared out, at one of its iterations.
template <class Iterator> REX_INLINE Iterator advanced(Iterator first, long distance) {
    first += distance;
    return first;
}

// Runs a construct that has moved out of a template, method, namespace or lambda. The tag makes
// the lookup of its procedure wait for the end of the file. A variable that is constant only as a
// member of a constant object or closure is not so there.
template <class Tag, class... Variables> REX_INLINE void outlined(Tag tag, Variables &&...variables) {
    rex_outlined(tag, const_cast<::std::remove_const_t<::std::remove_reference_t<Variables>> &>(variables)...);
}

} // namespace rex

namespace rex_program {

template <int Number, class... TemplateArguments> struct rex_construct {};
template <long> struct rex_value {};

} // namespace rex_program

namespace rex_program::std {

using namespace ::std;

template <class T> REX_INLINE constexpr const T &min(const T &a, const T &b) {
    return b < a ? b : a;
}
template <class T> REX_INLINE constexpr const T &max(const T &a, const T &b) {
    return a < b ? b : a;
}
template <class T, class Less> REX_INLINE constexpr const T &min(const T &a, const T &b, Less less) {
    return less(b, a) ? b : a;
}
template <class T, class Less> REX_INLINE constexpr const T &max(const T &a, const T &b, Less less) {
    return less(a, b) ? b : a;
}

#define REX_OF_LIST(name)                                                                          \
    template <class T, class... Less>                                                              \
    REX_INLINE constexpr T name(initializer_list<T> values, Less... less) {                        \
        const T *best = values.begin();                                                            \
        for (const T &value : values) best = &std::name(*best, value, less...);                    \
        return *best;                                                                              \
    }
REX_OF_LIST(min)
REX_OF_LIST(max)
#undef REX_OF_LIST

template <class T, size_t N> REX_INLINE constexpr T *begin(T (&array)[N]) { return array; }
template <class T, size_t N> REX_INLINE constexpr T *end(T (&array)[N]) { return array + N; }
template <class T, size_t N> REX_INLINE constexpr size_t size(const T (&)[N]) { return N; }
template <class C> REX_INLINE constexpr auto begin(C &c) -> decltype(c.begin()) { return c.begin(); }
template <class C> REX_INLINE constexpr auto end(C &c) -> decltype(c.end()) { return c.end(); }
template <class C> REX_INLINE constexpr auto size(const C &c) -> decltype(c.size()) {
    return c.size();
}

template <class T> REX_INLINE constexpr const T &clamp(const T &x, const T &low, const T &high) {
    return x < low ? low : high < x ? high : x;
}
template <class T> REX_INLINE constexpr remove_reference_t<T> &&move(T &&value) {
    return static_cast<remove_reference_t<T> &&>(value);
}
template <class T> REX_INLINE constexpr T &&forward(remove_reference_t<T> &value) {
    return static_cast<T &&>(value);
}
template <class T> REX_INLINE constexpr T &&forward(remove_reference_t<T> &&value) {
    return static_cast<T &&>(value);
}
template <class T> REX_INLINE void swap(T &a, T &b) {
    T old = static_cast<T &&>(a);
    a = static_cast<T &&>(b);
    b = static_cast<T &&>(old);
}

template <class T> struct numeric_limits {
    static constexpr bool is_signed = T(-1) < T(1), is_integer = true, has_infinity = false;
    static constexpr int digits = is_same<T, bool>::value ? 1 : 8 * sizeof(T) - is_signed;
    static REX_INLINE constexpr T max() { return T(~0ull >> (64 - digits)); }
    static REX_INLINE constexpr T min() { return is_signed ? T(~max()) : T(0); }
    static REX_INLINE constexpr T lowest() { return min(); }
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};

#define REX_LIMITS(T, PREFIX)                                                                      \
    template <> struct numeric_limits<T> {                                                         \
        static constexpr bool is_signed = true, is_integer = false, has_infinity = true;           \
        static constexpr int digits = PREFIX##_MANT_DIG;                                           \
        static REX_INLINE constexpr T max() { return PREFIX##_MAX; }                               \
        static REX_INLINE constexpr T min() { return PREFIX##_MIN; }                               \
        static REX_INLINE constexpr T lowest() { return -PREFIX##_MAX; }                           \
        static REX_INLINE constexpr T epsilon() { return PREFIX##_EPSILON; }                       \
        static REX_INLINE constexpr T infinity() { return INFINITY; }                              \
        static REX_INLINE constexpr T quiet_NaN() { return NAN; }                                  \
    };
REX_LIMITS(float, FLT)
REX_LIMITS(double, DBL)
#undef REX_LIMITS

template <class T, size_t N> struct array {
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = T &;
    using const_reference = const T &;
    using pointer = T *;
    using const_pointer = const T *;
    using iterator = T *;
    using const_iterator = const T *;

    T elements[N];

    REX_INLINE constexpr T &operator[](size_t index) { return elements[index]; }
    REX_INLINE constexpr const T &operator[](size_t index) const { return elements[index]; }
    REX_INLINE constexpr size_t size() const { return N; }
    REX_INLINE constexpr T *data() { return elements; }
    REX_INLINE constexpr const T *data() const { return elements; }
    REX_INLINE constexpr T *begin() { return elements; }
    REX_INLINE constexpr const T *begin() const { return elements; }
    REX_INLINE constexpr T *end() { return elements + N; }
    REX_INLINE constexpr const T *end() const { return elements + N; }
    REX_INLINE constexpr const T *cbegin() const { return elements; }
    REX_INLINE constexpr const T *cend() const { return elements + N; }
    REX_INLINE constexpr T &front() { return elements[0]; }
    REX_INLINE constexpr const T &front() const { return elements[0]; }
    REX_INLINE constexpr T &back() { return elements[N - 1]; }
    REX_INLINE constexpr const T &back() const { return elements[N - 1]; }
    REX_INLINE constexpr bool empty() const { return N == 0; }
    REX_INLINE void fill(const T &value) {
        for (T &element : elements) element = value;
    }
};

template <class T> struct array<T, 0> {
    using value_type = T;

    char nothing;

    REX_INLINE T &operator[](size_t) const { return *data(); }
    REX_INLINE constexpr size_t size() const { return 0; }
    REX_INLINE constexpr bool empty() const { return true; }
    REX_INLINE constexpr T *data() const { return nullptr; }
    REX_INLINE constexpr T *begin() const { return nullptr; }
    REX_INLINE constexpr T *end() const { return nullptr; }
};

template <class A, class B> struct pair {
    using first_type = A;
    using second_type = B;

    A first;
    B second;

    REX_INLINE constexpr pair() : first(), second() {}
    REX_INLINE constexpr pair(const A &first, const B &second) : first(first), second(second) {}
    template <class C, class D>
    REX_INLINE constexpr pair(const pair<C, D> &other) : first(other.first), second(other.second) {}
};
template <class A, class B> REX_INLINE constexpr pair<A, B> make_pair(A first, B second) {
    return {first, second};
}

template <size_t I, class C> REX_INLINE constexpr auto get(C &&c) -> decltype(c.elements[I]) {
    return c.elements[I];
}
template <size_t I, class C, class = decltype(declval<C>().second)>
REX_INLINE constexpr auto &get(C &&c) {
    if constexpr (I == 0) return c.first;
    else return c.second;
}

template <class T> struct complex {
    using value_type = T;

    rex::Complex<T> value;

    REX_INLINE constexpr complex(T re = 0, T im = 0) : value(re, im) {}
    REX_INLINE constexpr complex(rex::Complex<T> value) : value(value) {}
    template <class U> REX_INLINE constexpr complex(const complex<U> &z) : value(z.value) {}
    REX_INLINE constexpr T real() const { return value.re; }
    REX_INLINE constexpr T imag() const { return value.im; }
    REX_INLINE void real(T re) { value.re = re; }
    REX_INLINE void imag(T im) { value.im = im; }

    friend REX_INLINE complex operator+(complex z) { return z; }
    friend REX_INLINE complex operator-(complex z) { return -z.value; }
    friend REX_INLINE bool operator==(complex a, complex b) { return a.value == b.value; }
    friend REX_INLINE bool operator!=(complex a, complex b) { return a.value != b.value; }

#define REX_OPERATOR(op)                                                                           \
    friend REX_INLINE complex operator op(complex a, complex b) { return a.value op b.value; }     \
    REX_INLINE complex &operator op##=(complex z) { return *this = value op z.value; }
    REX_OPERATOR(+)
    REX_OPERATOR(-)
    REX_OPERATOR(*)
    REX_OPERATOR(/)
#undef REX_OPERATOR
};

template <class T> REX_INLINE T real(const complex<T> &z) { return z.real(); }
template <class T> REX_INLINE T imag(const complex<T> &z) { return z.imag(); }
template <class T> REX_INLINE T arg(const complex<T> &z) { return ::atan2(z.imag(), z.real()); }
template <class T> REX_INLINE T norm(const complex<T> &z) {
    return z.real() * z.real() + z.imag() * z.imag();
}
template <class T> REX_INLINE complex<T> conj(const complex<T> &z) { return rex::conjg(z.value); }

using ::std::abs;
template <class T> REX_INLINE T abs(const complex<T> &z) { return rex::abs(z.value); }

#define REX_FUNCTION(name)                                                                         \
    using ::std::name;                                                                             \
    template <class T> REX_INLINE complex<T> name(complex<T> z) { return rex::name(z.value); }
REX_FUNCTION(sqrt)
REX_FUNCTION(exp)
REX_FUNCTION(log)
REX_FUNCTION(sin)
REX_FUNCTION(cos)
REX_FUNCTION(tan)
REX_FUNCTION(sinh)
REX_FUNCTION(cosh)
REX_FUNCTION(tanh)
#undef REX_FUNCTION

template <class T> REX_INLINE complex<T> polar(const T &radius, const T &angle = T()) {
    return {radius * ::cos(angle), radius * ::sin(angle)};
}

// As in GCC's library, a power with an `int` exponent is a product, and keeps the base's type.
using ::std::pow;
template <class T, class Int, enable_if_t<is_same<Int, int>::value, int> = 0>
REX_INLINE complex<T> pow(complex<T> base, Int exponent) {
    complex<T> product = 1;
    for (unsigned rest = exponent < 0 ? 0u - exponent : exponent; rest; rest /= 2, base *= base) {
        if (rest % 2) product *= base;
    }
    return exponent < 0 ? complex<T>(1) / product : product;
}
template <class T> REX_INLINE complex<T> pow(complex<T> base, complex<T> exponent) {
    return rex::power(base.value, exponent.value);
}
template <class T> REX_INLINE complex<T> pow(complex<T> base, T exponent) {
    return pow(base, complex<T>(exponent));
}
template <class T> REX_INLINE complex<T> pow(T base, complex<T> exponent) {
    return pow(complex<T>(base), exponent);
}

} // namespace rex_program::std

// For structured bindings.
template <class T, size_t N>
struct std::tuple_size<rex_program::std::array<T, N>> : std::integral_constant<size_t, N> {};
template <size_t I, class T, size_t N> struct std::tuple_element<I, rex_program::std::array<T, N>> {
    using type = T;
};
