#include <cstdlib>

void *operator new(std::size_t bytes) { return std::malloc(bytes); }

void f() {
#pragma omp target
    delete new int;
}
