void f(int *a, int n) {
#pragma omp parallel map(a)
    ;
#pragma omp target data
    ;
#pragma omp target map(delete: a)
    ;
#pragma omp target nowait nowait
    ;
#pragma omp target if(parallel: n)
    ;
#pragma omp target teams thread_limit(0)
    ;
#pragma omp target teams private(n) shared(n)
    ;
#pragma omp target map(n) firstprivate(n)
    ;
#pragma omp target private(n, n)
    ;
#pragma omp parallel for reduction(+: n, n)
    ;
#pragma omp parallel for if(for: n)
    ;
#pragma omp atomic read write
    ;
#pragma omp atomic weak
    ;
#pragma omp for schedule(runtime, 4)
    ;
#pragma omp for schedule(nonmonotonic: dynamic) ordered
    ;
#pragma omp for linear(ref(n))
    ;
#pragma omp parallel reduction(inscan, +: n)
    ;
#pragma omp ordered depend(in: n)
    ;
#pragma omp ordered depend(source) depend(sink: n - 1)
    ;
#pragma omp task depend(source)
    ;
#pragma omp task depend(in: omp_all_memory)
    ;
#pragma omp taskwait depend(mutexinoutset: n)
    ;
#pragma omp depobj(n) depend(in: a[0], a[1])
    ;
#pragma omp target update to(n) device(ancestor: 1)
    ;
#pragma omp interop init(n)
    ;
#pragma omp simd simdlen(8) safelen(4)
    ;
#pragma omp target defaultmap(to: scalar) defaultmap(none)
    ;
#pragma omp declare target (f) link(f)
    ;
#pragma omp declare reduction(r : int : omp_out += omp_in) combiner(omp_out++)
    ;
#pragma omp metadirective when(parallel)
    ;
#pragma omp metadirective when(device = {kind(score(1): gpu)} : parallel)
    ;
#pragma omp metadirective when(device = {kind(gpu), kind(cpu)} : parallel)
    ;
#pragma omp tile sizes(2) apply(barrier)
    ;
#pragma omp declare variant match(device = {kind(gpu)})
    ;
#pragma omp parallel target
    ;
}
