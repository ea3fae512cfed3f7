// Directives and OpenMP routines in templates, methods, namespaces and lambdas of the device.

#include <cstdio>

#ifdef _OPENMP
#include <omp.h>
#endif

constexpr int size = 48;

#pragma omp declare target
int calls = 0;

template <class T, int Times> void add(T *total, T value) {
#pragma omp atomic
    *total += T(Times) * value;
}

namespace rows {

double sum(const double *row, int n) {
    const int first = 1;
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int j = first; j < n; j++) total += row[j];
#pragma omp atomic
    calls++;
    return total;
}

// Shared among the caller's team.
template <class T> void fill(T (&row)[size], T value) {
#pragma omp for
    for (int j = 0; j < size; j++) row[j] += value * j;
}

// One thread of any team.
template <class T> void once(T &count) {
#ifdef _OPENMP
    if (omp_get_thread_num() != omp_get_num_threads() - 1) return;
#endif
    count++;
}

} // namespace rows

class Histogram {
    int bins[3] = {}, largest = 0;

    int bin_of(int value) const { return value % 3; }

  public:
    void count(int value) {
#pragma omp atomic update
        bins[bin_of(value)]++;
#pragma omp critical
        if (value > largest) largest = value;
    }

    void print() const { std::printf("%d %d %d, %d\n", bins[0], bins[1], bins[2], largest); }
};
#pragma omp end declare target

template <class Body> void forall(int n, Body body) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) body(i);
}

int main() {
    double row[size] = {}, real = 0;
    int whole = 0, alone = 0;
    Histogram histogram;

#pragma omp target parallel num_threads(8) map(alone)
    {
        rows::fill(row, 0.5);
        rows::once(alone);
    }

#pragma omp target teams distribute parallel for map(real, whole)
    for (int i = 0; i < size; i++) {
        add<double, 1>(&real, rows::sum(row, i));
        add<int, 2>(&whole, 1);
        add<int, 3>(&whole, i);
        histogram.count(i * i % 17);
    }
#pragma omp target update from(calls)
    std::printf("%g %d %d %d\n", real, whole, calls, alone);
    histogram.print();

    int even = 0, counts[2] = {}, *bins = counts;
    forall(size, [&](int i) {
#pragma omp atomic
        even += i % 2 == 0;
    });
#pragma omp target data map(counts)
    forall(size, [=](int i) {
#pragma omp atomic
        bins[i % 5 == 0]++;
    });

#pragma omp target teams distribute parallel for map(whole)
    for (int i = 0; i < size; i++) {
        auto take = [&](int amount) {
#pragma omp atomic
            whole -= amount;
        };
        take(i);
    }
    std::printf("%d %d %d %d\n", even, counts[0], counts[1], whole);
}
