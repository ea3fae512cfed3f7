// The standard library in device code, and classes with bases.

#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <type_traits>
#include <utility>

using namespace std;

template <class T, typename enable_if<is_integral<T>::value, int>::type = 0> T half(T x) {
    return x >> 1;
}
template <class T, enable_if_t<!is_integral<T>::value, int> = 0> T half(T x) {
    typedef typename std::conditional<std::is_same<T, float>::value, double, T>::type Wide;
    return T(Wide(x) / 2 + sizeof(Wide) + numeric_limits<T>::digits);
}

template <class T> double cube(T x) { return pow(x, 3) + sqrt(x); }

template <class T> struct Box {
    T value;
};
template <class T> T unbox(T &&box) { return forward<T>(box); }

template <class Derived> struct Shape {
    double twice() const { return 2 * static_cast<const Derived *>(this)->area(); }
};
struct Named {
    int number;
};
struct Square : Named, Shape<Square> {
    double side;
    double area() const { return side * side + number; }
};

template <class T> struct Doubling : Box<T *> {
    void run(int n) {
#pragma omp target teams distribute parallel for map(this->value[:n])
        for (int i = 0; i < n; i++) this->value[i] *= 2;
    }
};

static void boxes(int n) {
    Box<float> boxes[n];
#pragma omp target teams distribute parallel for map(from : boxes[:n])
    for (int i = 0; i < n; i++) boxes[i] = unbox(Box<float>{1.5f * i});
    printf("%g\n", boxes[n - 1].value);
}

int main() {
    double result[5];
    Square square;
    square.number = 1, square.side = 3;
#pragma omp target
    {
        result[0] = half(5) + half(5.f) + half(5.0);
        array<int, 3> three = {1, 2, 4};
        array<int, 3> moved = std::move(three);
        result[1] = moved.front() + moved.back() + moved.empty() + numeric_limits<int>::digits;
        const complex<double> z(1, 2);
        result[2] = (pow(z, 3) + pow(z, -2) + pow(z, 0.5) + pow(2.0, z) + pow(z, z)).real();
        result[3] = (polar(2.0, 0.5) * tanh(z) + tan(z) - sinh(z) / cosh(z)).imag() + pow(2.f, 3);
        result[4] = square.twice() + cube(1001.1f) + cube(4) + cube(0.5);
    }
    Doubling<double>{{result}}.run(2);
    for (double value : result) printf("%.6f\n", value);
    boxes(5);
}
