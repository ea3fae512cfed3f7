__device__ long total = 1000;

__device__ long weigh(long value, long weight) { return value * weight; }
