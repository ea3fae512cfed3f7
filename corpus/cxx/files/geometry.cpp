#include "geometry.h"

#pragma omp declare target
namespace {
struct Answer {
    __attribute__((noinline)) int value() const { return 2; }
};
} // namespace

namespace geometry {

double scale = 0.5;

Vector::Vector(double x, double y) : x(x), y(y) {}
Vector Vector::operator+(const Vector &other) const { return Vector(x + other.x, y + other.y); }
double Vector::squared() const { return x * x + y * y; }
int Vector::dimensions() { return Answer().value(); }
Vector operator*(double factor, const Vector &v) { return Vector(factor * v.x, factor * v.y); }

double area(const Vector &diagonal) { return scale * diagonal.squared(); }
double area(double radius, double pi) { return pi * radius * radius; }

Guard::~Guard() { ++*count; }

} // namespace geometry
#pragma omp end declare target

template <class T, int Factor> void stretch(T *values, int n) {
#pragma omp target teams distribute parallel for map(values[:n])
    for (int i = 0; i < n; i++) values[i] *= Factor;
}
template void stretch<double, 2>(double *, int);
template void stretch<double, 3>(double *, int);

template <class T> void negate(T *value) {
#pragma omp target map(value[:1])
    *value = -*value;
}
template void negate(int *);

int other_files_answer() {
    int answer = 41;
    increment(&answer);
    return answer;
}
