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

template <class T> struct Element { using type = T; };
template <class T, unsigned long N> struct Element<T[N]> : Element<T> {};

template <class T> constexpr bool is_pointer = false;
template <class T> inline constexpr bool is_pointer<T *> = true;

} // namespace traits

template <bool Condition, class Yes, class No> using Choose = typename traits::Choose<Condition, Yes, No>::type;
// T, in a place that takes no part in deducing it.
template <class T> using Same = Choose<true, T, void>;
// T without const and volatile.
template <class T> using Plain = typename traits::Plain<T>::type;
// The type under all dimensions of a C array.
template <class T> using Element = typename traits::Element<T>::type;

template <class A, class B> constexpr bool is_same = false;
template <class T> inline constexpr bool is_same<T, T> = true;
template <class T> constexpr bool is_real = is_same<T, float> || is_same<T, double>;
template <class T>
constexpr bool is_integer = !is_real<T> && !traits::is_pointer<T> && !__is_class(T) && !__is_union(T);

template <class T>
using Signed = Choose<sizeof(T) == 1, signed char,
                      Choose<sizeof(T) == 2, short, Choose<sizeof(T) == 4, int, long long>>>;
template <class T>
using Unsigned = Choose<sizeof(T) == 1, unsigned char,
                        Choose<sizeof(T) == 2, unsigned short,
                               Choose<sizeof(T) == 4, unsigned, unsigned long long>>>;

} // namespace rex
