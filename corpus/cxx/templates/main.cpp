// Device constructs in templates, member functions and lambdas.
#include <cmath>
#include <cstdio>

static int failures = 0;

static void report(const char *name, double value, double expected) {
    std::printf("%s %g\n", name, value);
    failures += value != expected;
}

template <class T, int N> T sum_of_multiples(T step) {
    T sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
    for (int i = 0; i < N; i++) {
        T parts[N > 0 ? 2 : 1] = {step, T(i)};
        sum += parts[0] * parts[1];
    }
    return sum;
}

// Its argument is declared after it.
template <class Operation> int fold(const int *values, int count, Operation operation) {
    int result = Operation::start;
#pragma omp target map(to : values[0 : count]) map(tofrom : result)
    for (int i = 0; i < count; i++) result = operation(result, values[i]);
    return result;
}

template <class T> void never_instantiated(T *values) {
#pragma omp target update to(values[0 : 1])
#pragma omp target
#pragma omp teams distribute
    for (int i = 0; i < 4; i++) values[i] = T::missing;
}

template <class T> class Vector {
    typedef T Element;
    static constexpr int width = sizeof(T);
    T *data;
    int size, calls;

    T weighted(int i) const { return data[i] * width; }
    void count() { calls++; }

  public:
    explicit Vector(int length) : data(new T[length]), size(length), calls(0) {
#pragma omp target enter data map(to : this[0 : 1]) map(alloc : data[0 : size])
    }
    ~Vector() {
#pragma omp target exit data map(delete : data[0 : size], this[0 : 1])
        delete[] data;
    }
    void fill(T first);
    template <class U> U total() const {
        U sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
        for (int i = 0; i < size; i++) sum += U(weighted(i)) + this->weighted(0);
        return sum;
    }
    int visit() {
        int seen = 0;
#pragma omp target map(from : seen)
        {
            count();
            calls += 10;
            (*this).count();
            seen = calls;
        }
        return seen;
    }
};

template <class Number> void Vector<Number>::fill(Number first) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < size; i++) this->data[i] = first + Element(i) + width;
}

struct Product {
    static const int start = 1;
    int operator()(int a, int b) const { return a * b; }
};

namespace {
enum Mode { plain, negated };

template <Mode M, bool Twice> int pick(int x) {
#pragma omp target map(tofrom : x)
    x = (M == negated ? -x : x) * (Twice ? 2 : 1);
    return x;
}
} // namespace

template <class T> T root(T x) {
#pragma omp target map(tofrom : x)
    x = std::sqrt(x);
    return x;
}

int main() {
    report("int", sum_of_multiples<int, 4>(2), 12);
    report("longer", sum_of_multiples<int, 5>(2), 20);
    report("double", sum_of_multiples<double, 4>(0.25), 1.5);
    const int values[] = {2, 3, 7};
    report("functor", fold(values, 3, Product()), 42);
    report("values", pick<negated, true>(3) + pick<plain, false>(100), 94);
    report("overloads", root(17) + root(6.25f), 6.5);

    Vector<float> floats(4);
    Vector<long> longs(3);
    floats.fill(0.5f);
    longs.fill(1);
    report("floats", floats.total<double>(), 168);
    report("longs", longs.total<int>(), 456);
    report("object", longs.visit(), 12);

    int squares[4] = {}, offset = 5;
    auto square = [&](int count) {
#pragma omp target teams distribute parallel for map(from : squares)
        for (int i = 0; i < count; i++) squares[i] = i * i + offset;
    };
    square(4);
    report("lambda", squares[3], 14);
    return failures;
}
