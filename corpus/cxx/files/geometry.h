#pragma once

#pragma omp declare target
namespace geometry {

extern double scale;

class Vector {
    double x, y;

  public:
    Vector(double x, double y);
    Vector operator+(const Vector &other) const;
    double squared() const;
    static int dimensions();

    friend Vector operator*(double factor, const Vector &v);
};

double area(const Vector &diagonal);
double area(double radius, double pi = 3);

// Counts when it ends.
struct Guard {
    int *count;
    ~Guard();
};

} // namespace geometry
#pragma omp end declare target

// Only geometry.cpp has its definition.
template <class T, int Factor> void stretch(T *values, int n);
template <class T> void negate(T *value);

// Both files instantiate it for `int`.
template <class T> void increment(T *value) {
#pragma omp target map(value[:1])
    ++*value;
}

int other_files_answer();
