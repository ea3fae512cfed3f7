// Methods, operators, namespaces and templates that another file defines.

#include <cstdio>

#include "geometry.h"

// The other file has a class of the same name.
namespace {
struct Answer {
    __attribute__((noinline)) int value() const { return 1000; }
};
} // namespace

template <class T> T scaled(T value) { return value * geometry::scale; }

int main() {
    double values[4];
    int ended[4] = {};
    geometry::scale = 1.5;
#pragma omp target update to(geometry::scale)

#pragma omp target teams distribute parallel for
    for (int i = 0; i < 4; i++) {
        const geometry::Guard guard = {&ended[i]};
        const geometry::Vector v(i, 1);
        values[i] = (v + 2 * v).squared() + area(v) + geometry::area(2.0) + scaled(4.0) +
                    geometry::Vector::dimensions() + Answer().value();
    }
    stretch<double, 2>(values, 4);
    stretch<double, 3>(values, 2);
    negate(&ended[1]);
    increment(&ended[2]);
    increment(&values[3]);
    for (int i = 0; i < 4; i++) std::printf("%g %d\n", values[i], ended[i]);
    std::printf("%d\n", other_files_answer());
}
