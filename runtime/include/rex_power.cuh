// `pow` for the constant exponents at which one operation gives the correctly rounded result. Host
// compilers make these replacements, and nvcc does not.

#pragma once

#include "rex_array.cuh"

namespace rex {

#define REX_EXACT_POW(Real, general)                                                               \
    REX_INLINE Real exact_pow(Real x, Real y) {                                                    \
        return y == 2 ? x * x : y == 1 ? x : y == -1 ? 1 / x : general(x, y);                      \
    }
REX_EXACT_POW(double, ::pow)
REX_EXACT_POW(float, ::powf)
#undef REX_EXACT_POW

} // namespace rex
