#include <string>
#include <type_traits>

struct Named { std::string name; };

void value(int *out) {
#pragma omp target
    out[0] = std::is_trivially_copyable<Named>::value;
}

template <class T> auto zero() {
    return std::conditional_t<std::is_trivially_copyable<T>::value, int, float>();
}
void type(int *out) {
#pragma omp target
    out[0] = zero<Named>();
}
