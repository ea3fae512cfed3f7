#include <string>

struct Named { std::string name; };

template <class T> int owned() {
    static_assert(!__is_trivially_copyable(T), "it must own its text");
    return 1;
}
void f(int *out) {
#pragma omp target
    out[0] = owned<Named>();
}
