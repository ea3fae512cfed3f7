#include <string>
#include <type_traits>

namespace a { int n; }

int seed();
int twice(int n) { return 2 * n; }
int counted(int n) { static const int first = twice(n); return first; }
int global = seed();
#pragma omp declare target enter(global)

void f(int *out, int a_n) {
#pragma omp target
    out[0] = a::n + a_n;
#pragma omp target
    out[0] = counted(1);
    int local = 1;
    struct Sized { int bytes[sizeof local]; decltype(local) more; };
#pragma omp target
    { Sized sized; out[0] = sizeof sized; }
}
