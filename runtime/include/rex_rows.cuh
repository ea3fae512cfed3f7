// Rows: the threads along x, which share the inner loops of one iteration of a kernel.
//
// Where its lanes work together, the launch keeps a row in one block, with a power of two of them.
// A row of up to 32 lanes lies in one warp, and a longer one is the whole block.

#pragma once

#include "rex_reduce.cuh"

namespace rex {

// The lane that stores for its row.
REX_INLINE bool is_first_lane() { return (blockIdx.x | threadIdx.x) == 0; }

// The lanes of this thread's warp that are in its row.
REX_INLINE unsigned row_mask() {
    if (blockDim.x >= 32) return ~0u;
    return ((1u << blockDim.x) - 1) << ((thread_in_block() - threadIdx.x) % 32);
}

REX_INLINE void row_barrier() {
    if (blockDim.x > 32) return __syncthreads();
    __syncwarp(row_mask());
}

// Gives each group of `width` lanes the combination of its values.
template <class Operator, class T> REX_INLINE void combine_lanes(T &value, unsigned mask, unsigned width) {
#pragma unroll 1
    for (unsigned distance = width / 2; distance > 0; distance /= 2) {
        Stage<T> other;
        rex::fetch(other, value, [=](unsigned word) { return __shfl_down_sync(mask, word, distance, width); });
        if ((threadIdx.x & (width - 1)) < distance) Operator::combine(value, other.value());
    }
    rex::fetch(Stage<T>::of(value), value, [=](unsigned word) { return __shfl_sync(mask, word, 0, width); });
}

// Ends a reduction over a row. All its lanes call it, and each has the result in its own original.
template <class Operator, class T> REX_INLINE void reduce_row(T &original, T &copy) {
    __shared__ Stage<T> parts[32];
    const unsigned lanes = blockDim.x;
    if (lanes > 1) combine_lanes<Operator>(copy, row_mask(), lanes < 32 ? lanes : 32);
    if (lanes > 32) {
        const unsigned warps = lanes / 32;
        if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = Stage<T>::of(copy);
        __syncthreads();
        Stage<T>::of(copy) = parts[threadIdx.x & (warps - 1)];
        __syncthreads();
        combine_lanes<Operator>(copy, ~0u, warps);
    }
    Operator::combine(original, copy);
}

} // namespace rex
