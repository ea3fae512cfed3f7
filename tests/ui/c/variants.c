int fast(void) { return 1; }
int flag;
#pragma omp declare variant(fast) match(user = {condition(flag)})
int dynamic(void) { return 0; }
#pragma omp declare variant(missing) match(device = {kind(gpu)})
int unknown(void) { return 0; }

void f(int *a, int n) {
#pragma omp target
    a[0] = dynamic();
#pragma omp target
    a[0] = unknown();
#pragma omp target simd
    for (int i = 0; i < n; i++)
#pragma omp metadirective when(construct = {simd(simdlen(4))} : atomic)
        a[0]++;
#pragma omp target
#pragma omp metadirective when(target_device = {device_num(n)} : parallel)
    a[0] = 0;
#pragma omp target
#pragma omp metadirective when(user = {condition(score(n): 1)} : parallel)
    a[0] = 0;
#pragma omp target
    {
#pragma omp begin metadirective otherwise(parallel)
        a[0] = 0;
        a[1] = 1;
#pragma omp end metadirective
    }
}
