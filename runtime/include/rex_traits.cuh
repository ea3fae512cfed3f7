// The few type traits that rex needs. The standard ones would double the time of each compile.

#pragma once

namespace rex {
namespace traits {

template <bool, class Yes, class No> struct Choose { using type = Yes; };
template <class Yes, class No> struct Choose<false, Yes, No> { using type = No; };

template <class T> struct Plain { using type = T; };
template <class T> struct Plain<const T> : Plain<T> {};
template <class T> struct Plain<volatile T> : Plain<T> {};
template <class T> struct Plain<const volatile T> : Plain<T> {};

template <class T> struct Unrestricted { using type = T; };
template <class T> struct Unrestricted<T *__restrict__> { using type = T *; };

template <class T> struct Element { using type = T; };
template <class T, unsigned long N> struct Element<T[N]> : Element<T> {};

template <class T> constexpr bool is_pointer = false;
template <class T> inline constexpr bool is_pointer<T *> = true;

template <class S, class U> struct Pair {
    using Signed = S;
    using Unsigned = U;
};
template <int Bytes> struct Integer;
template <> struct Integer<1> : Pair<signed char, unsigned char> {};
template <> struct Integer<2> : Pair<short, unsigned short> {};
template <> struct Integer<4> : Pair<int, unsigned> {};
template <> struct Integer<8> : Pair<long long, unsigned long long> {};
template <> struct Integer<16> : Pair<__int128, unsigned __int128> {};

} // namespace traits

template <bool Condition, class Yes, class No> using Choose = typename traits::Choose<Condition, Yes, No>::type;
// T, in a place that takes no part in deducing it.
template <class T> using Same = Choose<true, T, void>;
// T without const and volatile.
template <class T> using Plain = typename traits::Plain<T>::type;
// T without `__restrict__`.
template <class T> using Unrestricted = typename traits::Unrestricted<T>::type;
// The type under all dimensions of a C array.
template <class T> using Element = typename traits::Element<T>::type;

template <class A, class B> constexpr bool is_same = false;
template <class T> inline constexpr bool is_same<T, T> = true;
template <class T> constexpr bool is_real = is_same<T, float> || is_same<T, double>;
template <class T>
constexpr bool is_integer = !is_real<T> && !traits::is_pointer<T> && !__is_class(T) && !__is_union(T);

// The integer types of T's size.
template <class T> using Signed = typename traits::Integer<sizeof(T)>::Signed;
template <class T> using Unsigned = typename traits::Integer<sizeof(T)>::Unsigned;

} // namespace rex
