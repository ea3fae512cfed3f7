void f(int *a, int n) {
#pragma omp target mpa(a)
#pragma omp target map
#pragma omp target map(to: a[0:n)
#pragma omp target map(to: a
#pragma omp target map(to:)
#pragma omp target map(always, always, to: a)
#pragma omp target device(n +)
#pragma omp target device(1, 2)
#pragma omp target teams distribute parallel
#pragma omp target simd teams
#pragma omp target private(a[0:n])
#pragma omp parallel for schedule(dinamic)
#pragma omp parallel reduction(n)
#pragma omp assume absent(1)
#pragma omp declare mapper(1)
#pragma omp barrier(n)
#pragma omp end parallel
#pragma omp taget
#pragma omp metadirective when(device = kind : parallel)
#pragma omp metadirective when(device = {colour(red)} : parallel)
#pragma omp metadirective when(device = {kind} : parallel)
#pragma omp metadirective when(device = {kind(1 + 1)} : parallel)
#pragma omp metadirective when(construct = {target(x)} : parallel)
#pragma omp metadirective when(implementation = {requires(nowait)} : parallel)
#pragma omp metadirective otherwise(sideways)
    ;
}
