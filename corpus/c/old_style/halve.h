/* Included once for each type, with TYPE and NAME defined. */

static TYPE NAME(TYPE *values, int count) {
    TYPE sum = 0;
#pragma omp target data map(values[:count])
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += values[i] /= 2;
    return sum;
}

#undef TYPE
#undef NAME
