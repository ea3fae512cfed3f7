// Classes, templates, namespaces and the standard library in device code.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <string>
#include <vector>

namespace geometry {

constexpr double scale = 0.5;
int calls = 0;

template <class T> struct Vector {
    T x, y;
    Vector(T x = 0, T y = 0) : x(x), y(y) {}
    Vector operator+(const Vector &other) const { return Vector(x + other.x, y + other.y); }
    T length() const;
    std::string describe() const { return std::to_string(x); }
};

template <class T> T Vector<T>::length() const { return std::sqrt(x * x + y * y); }

inline double area(double side) { return side * side * scale; }
inline double area(double width, double height) { return width * height * scale; }

} // namespace geometry

using namespace geometry;

enum class Mode { add, subtract };

static int twice(int x) { return 2 * x; }

template <int Power, class T> T raise(T base) {
    if constexpr (Power == 0) return T(twice(1) / 2);
    else return base * raise<Power - 1>(base);
}

template <class Function> double at_two(Function function) { return function(2); }

static void accumulate(double &total, double amount, Mode mode = Mode::add) {
    total += mode == Mode::add ? amount : -amount;
}

class Solver {
  public:
    explicit Solver(int size) : storage(size), values(storage.data()), size(size) {}

    double run() {
#pragma omp target teams distribute parallel for map(from: values[0:size])
        for (int i = 0; i < size; i++) values[i] = Real(i) * factor + offset;
#pragma omp target
        this->steps += 2;
        return storage.back() + steps;
    }

  private:
    using Real = double;
    static constexpr int offset = 3;
    std::vector<double> storage;
    double *values;
    int size, steps = 0;
    double factor = 1.5;
};

struct Labelled {
    std::string label;
    int value;
    int doubled() const { return 2 * value; }
    friend int operator-(const Labelled &a, int b) { return a.value - b; }
};

static void library(float x) {
    std::array<int, 4> numbers = {4, 1, 3, 2};
    std::complex<double> z(1, 2);
    double results[4];
#pragma omp target map(tofrom: numbers, z) map(from: results)
    {
        using std::max;
        std::swap(numbers[0], numbers[3]);
        int largest = std::numeric_limits<int>::min();
        for (int number : numbers) largest = max(largest, number);
        z = std::conj(z) * z + std::complex<double>(0, 1);
        results[0] = largest + std::min<std::size_t>(numbers.size(), 9);
        results[1] = std::sqrt(x);
        results[2] = std::pow(x, 2) + std::abs(z) + std::abs(-x);
        results[3] = ::twice(3) + std::numeric_limits<double>::epsilon();
    }
    std::printf("%d %g %g, %g %.12f %.6f %g\n", numbers[0], z.real(), z.imag(), results[0],
                results[1], results[2], results[3]);
}

int main() {
    double total = 0, lengths[4];
    double &alias = total;
    Vector<double> shift(1, 2);
    Labelled labelled{"unused on the device", 21};
#pragma omp target teams distribute parallel for map(from: lengths) firstprivate(shift)
    for (int i = 0; i < 4; i++) {
        auto grow = [&](double by) { return Vector<double>(i, by) + shift; };
        lengths[i] = grow(2).length() + area(i) + area(i, 2) + raise<3>(i);
        lengths[i] += at_two([=](int x) { return x * i; });
    }
#pragma omp target map(tofrom: alias, geometry::calls) map(to: labelled)
    {
        Vector<float> unit(3, 4);
        double &sum = alias;
#pragma omp parallel
#pragma omp single
        accumulate(sum, unit.length() + labelled.doubled());
        accumulate(sum, labelled - 20, Mode::subtract);
        geometry::calls++;
    }
    std::printf("%.6f %g %d %g\n", lengths[3], total, calls, Solver(5).run());
    library(2);
}
