// C's arithmetic on variables of enumerated type, which C++ lacks.

#pragma once

#include "rex_array.cuh"

namespace rex {

template <class T> constexpr bool is_enum = __is_enum(T);

template <class T, bool = is_enum<T>> struct IfEnum {};
template <class T> struct IfEnum<T, true> {
    using Type = T;
};

} // namespace rex

namespace rex_program {

#define REX_ASSIGNMENT(op)                                                                         \
    template <class E, class T>                                                                    \
    REX_INLINE typename rex::IfEnum<E>::Type operator op##=(E &variable, T operand) {              \
        return variable = E((__underlying_type(E))variable op operand);                            \
    }
REX_ASSIGNMENT(+)
REX_ASSIGNMENT(-)
REX_ASSIGNMENT(*)
REX_ASSIGNMENT(&)
REX_ASSIGNMENT(|)
REX_ASSIGNMENT(^)
REX_ASSIGNMENT(<<)
REX_ASSIGNMENT(>>)
#undef REX_ASSIGNMENT

#define REX_STEP(op, amount)                                                                       \
    template <class E> REX_INLINE typename rex::IfEnum<E>::Type operator op(E &variable) {         \
        return variable += amount;                                                                 \
    }                                                                                              \
    template <class E> REX_INLINE typename rex::IfEnum<E>::Type operator op(E &variable, int) {    \
        const E before = variable;                                                                 \
        variable += amount;                                                                        \
        return before;                                                                             \
    }
REX_STEP(++, 1)
REX_STEP(--, -1)
#undef REX_STEP

} // namespace rex_program
