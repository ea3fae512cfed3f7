// Lambdas that the host makes and regions call, and objects that regions make.
#include <cstdio>
#include <utility>

static int failures = 0;

static void report(const char *name, double value, double expected) {
    std::printf("%s %g\n", name, value);
    failures += value != expected;
}

template <class Body> void forall(int n, Body &&body) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) body(i);
}

template <class Term> double sum(int n, const Term term) {
    double total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) map(total) firstprivate(term)
    for (int i = 0; i < n; i++) total += term(i);
    return total;
}

struct Line {
    double slope, intercept;
    double at(int x) const { return slope * x + intercept; }
};

class Grid {
    double *cells;
    int factor = 3;

  public:
    explicit Grid(double *storage) : cells(storage) {}
    void scale(int n) {
        forall(n, [this](int i) { cells[i] *= factor; });
    }
};

struct Counter {
    int *live;
    explicit Counter(int *count) : live(count) { ++*live; }
    ~Counter() { *live += 10; }
};

int bias = 100;

int main() {
    const int n = 8;
    double storage[n], *a = storage, step = 0.5;
    int last = -1;
#pragma omp target data map(from : a[0 : n])
    {
        auto fill = [=](int i) { a[i] = step * i + n; };
        step = 99;
        forall(n, fill);
        Grid(a).scale(n);
        forall(n, [&](int i) {
            if (i == n - 1) last = int(a[i] + step) + bias;
        });
    }
    report("by value", a[2], 27);
    report("by reference", last, 233);

    const Line line = {2, 1};
    auto height = [line](int i) { return line.at(i); };
    report("object", sum(4, height), 16);
    report("nested", sum(4, [=](int i) { return height(i) * height(0) + 1; }), 20);
    report("no captures", sum(4, [](int i) { return i * i; }), 14);

    double result = 0;
    int count = 0;
#pragma omp target map(result, count)
    {
        Counter *counter = new Counter(&count);
        std::pair<int, double> *pairs = new std::pair<int, double>[2];
        pairs[1] = std::make_pair(3, height(2));
        result = pairs[0].first + pairs[1].first + pairs[1].second;
        delete[] pairs;
        delete counter;
    }
    report("heap", result + count, 19);
    return failures;
}
