// Lambdas of the host as portability layers write them: in macros, methods and templates.

#include <cstdio>
#include <vector>

void forall(int count, auto &&body) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++) body(i);
}

#define FORALL(index, count, ...) forall(count, [=](int index) { __VA_ARGS__ })
#define TWICE(statement) for (int pass = 0; pass < 2; pass++) statement

struct Place {
    int row, column;
};
Place split(int index) { return {index / 2, index % 2}; }

// The size is a constant in some instantiations, and a capture in the others.
template <int Fixed = 0> void add_size(double *values, int given = 0) {
    const int size = Fixed ? Fixed : given;
    FORALL(i, 4, {
        const auto [row, column] = split(i);
        values[i] += 10 * size + row + column;
    });
}

using Index = double;
template <class Index, class Body> void deferred(Index count, Body body) {
#pragma omp target teams distribute parallel for nowait
    for (Index i = 0; i < count; i++) body(i);
}

// The closure is gone by the time that the kernel may run.
static void add_later(double *values, Place place) {
    deferred(4, [=](int i) { values[i] += Index(place.row) / place.column; });
}

struct Probe {
    int kind() { return 1; }
    int kind() const { return 2; }
};

template <class T> struct State {
    T *values;
    T step = 100;
};

template <class T> struct Solver : State<T> {
    Probe probe;
    T step = 1000;

    void advance(T step) const {
        forall(4, [=, this](int i) {
            Probe own;
            this->values[i] += State<T>::step + this->step + step + 10 * own.kind() + probe.kind();
        });
    }
};

class Filter {
    std::vector<double> weights{1, 2, 3, 4};
    double gain = 2;
    int calls = 0;

    double amplified(double value) const { return gain * value; }
    void count() { calls++; }

  public:
    int apply(double *values) {
        const double *data = weights.data();
#pragma omp target data map(to : data[:4])
        {
            forall(4, [=, this, own = weights.data(), shift = gain + 1](int i) {
                values[i] += amplified(own[i]) + shift;
            });
        }
        const auto later = [=, *this](int i) { values[i] += amplified(gain); };
        gain = 100;
        forall(4, later);
        forall(1, [this](int) {
            count();
            calls *= 10;
        });
        return calls;
    }
};

struct Clock {
    double time = 1;

    // Each name of a scalar sees what the others write, and an inner lambda copies no member.
    double tick(double rate) {
        double seen = 0;
        int steps = 0;
        const auto step = [&] { steps++; };
        forall(1, [&, rate](int i) {
            const auto now = [=, this] { return time * rate + i; };
            struct Steps {
                int count;
                int next() const { return count + 1; }
            };
            steps = Steps{steps}.next();
            step();
            time += steps;
            seen = now();
        });
        return seen;
    }
};

double first(const double *values) { return values[0]; }
double first(const Place &place) { return place.row; }

template <class Source> double read(Source source) {
    double result;
#pragma omp target map(from : result)
    result = first(source);
    return result;
}

template <class Container> double total(const Container &container) {
    const auto *data = container.data();
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : data[:container.size()])
    for (size_t i = 0; i < container.size(); i++) {
        typename Container::value_type half = data[i] / 2;
        sum += half;
    }
    return sum;
}

int main() {
    double values[4] = {}, *pointer = values, firsts;
    Solver<double> solver;
    solver.values = values;
#pragma omp target data map(values)
    {
        add_size<2>(values);
        add_size(values, 5);
        TWICE(forall(4, [=](int i) { pointer[i] *= 2; }));
        solver.advance(0.5);
        add_later(values, {1, 4});
        add_later(values, {3, 2});
#pragma omp taskwait
        std::printf("%d\n", Filter().apply(values));
        firsts = read(pointer) + read(Place{3, 4});
    }
    std::printf("%g\n", Clock().tick(3));
    std::printf("%g %g %g\n", values[3], firsts, total(std::vector<int>{3, 5}));
}
