// Overloads, lifetimes and names that must mean on the device what they mean on the host.

#include <algorithm>
#include <concepts>
#include <cstdio>

namespace physics::units {
template <class T> constexpr T third = T(1) / 3;
template <> constexpr int third<int> = -1;
inline int metres() { return 100; }
} // namespace physics::units
namespace units = physics::units;

template <std::floating_point T> T halved(T value) { return value / 2; }

struct Probe {
    int kind() { return 1; }
    int kind() const { return 2; }
};
int kind_of(int *) { return 1; }
int kind_of(const int *) { return 2; }

struct Reversed {
    int value;
    friend bool operator<(const Reversed &a, const Reversed &b) { return a.value > b.value; }
};

struct Holder {
    Probe fixed;
    mutable Probe loose;
    int scale = 10;

    int kinds() const {
        int result;
#pragma omp target map(from : result)
        {
            auto scaled = [this](int value) { return scale * value; };
            result = scaled(fixed.kind()) + loose.kind();
        }
        return result;
    }
};

static void overloads(const Probe &constant, int seed) {
    Probe plain;
    int changing[1] = {seed}, result[4];
    const int fixed[1] = {seed};
#pragma omp target
    {
        result[0] = 10 * constant.kind() + plain.kind();
        result[1] = 10 * kind_of(fixed) + kind_of(changing);
        result[2] = std::min(Reversed{1}, Reversed{2}).value;
        result[3] = units::metres() * halved(units::third<double>) + units::third<int>;
    }
    std::printf("%d %d %d %d %d\n", result[0], result[1], result[2], result[3], Holder().kinds());
}

// It has no default constructor, and counts how often it is made, copied and destroyed.
struct Counted {
    int *counts, value;

    Counted(int *counts, int value) : counts(counts), value(value) { counts[0]++; }
    Counted(const Counted &other) : counts(other.counts), value(other.value) { counts[1]++; }
    ~Counted() { counts[2]++; }
};

struct Preset {
    int value = 5;
};

static void lifetimes() {
    int counts[2][3] = {}, result[8];
#pragma omp target teams distribute
    for (int team = 0; team < 2; team++) {
        Counted shared(counts[team], team), unshared(counts[team], 7);
        Preset few[2], many[12000];
#pragma omp parallel for
        for (int i = 0; i < 4; i++) result[4 * team + i] = shared.value + few[1].value + many[11999].value;
        result[4 * team] += unshared.value;
    }
    std::printf("%d %d %d, %d %d\n", counts[1][0], counts[1][1], counts[1][2], result[4], result[7]);
}

// The device calls only methods that are not virtual.
struct Solver {
    int steps = 3;

    virtual ~Solver() {}
    virtual int solve() = 0;
    int rounds() const { return 2 * steps; }
};

struct Summing : Solver {
    int total = 0;

    int term(int i) const { return i * rounds(); }
    int solve() override {
#pragma omp target
        total = term(4) + steps;
        return total;
    }
};

namespace numbers {
inline namespace second_edition {
template <int N> struct Factorial {
    static const int value = N * Factorial<N - 1>::value;
};
template <> struct Factorial<0> {
    static const int value = 1;
};
} // namespace second_edition

// Only the text of `size_of_sum` leads to the specializations.
template <class T> struct Sum {
    using Type = T;
};
template <> struct Sum<float> {
    using Type = double;
};
template <class T> struct Sum<T *> {
    using Type = short;
};
template <> struct Sum<long double> {
    using Type = long double;
};
template <class T> int size_of_sum(T) { return sizeof(typename Sum<T>::Type); }
} // namespace numbers

struct Base {
    int value;
    explicit Base(int value) : value(value) {}
    int get() const { return value; }
};
struct Heir : Base {
    using Base::Base;
    using Base::get;
    int get(int factor) const { return factor * value; }
};

static void names() {
    int result[4];
#pragma omp target
    {
        result[0] = numbers::Factorial<4>::value;
        result[1] = numbers::size_of_sum(1.f);
        result[2] = numbers::size_of_sum(result);
        result[3] = Heir(3).get(5);
    }
    std::printf("%d %d %d %d\n", result[0], result[1], result[2], result[3]);
}

static void halve(auto &value) {
#pragma omp target map(value)
    value /= 2;
}

int main() {
    int whole = 7;
    double real = 7;
    halve(whole);
    halve(real);
    std::printf("%d %g\n", whole, real);
    overloads(Probe(), 3);
    lifetimes();
    names();
    Summing summing;
    Solver &solver = summing;
    const int first = solver.solve();
    std::printf("%d %d\n", first, solver.solve());
}
