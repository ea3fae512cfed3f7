// Loops over ranges and random-access iterators, shared out and sequential.

#include <array>
#include <cstdio>

constexpr int size = 40;

// Visits every `stride`-th element.
template <class T> class Strided {
    T *at;
    int stride;

  public:
    Strided() = default;
    Strided(T *at, int stride) : at(at), stride(stride) {}
    T &operator*() const { return *at; }
    Strided &operator+=(long count) {
        at += count * stride;
        return *this;
    }
    Strided &operator-=(long count) { return *this += -count; }
    Strided &operator++() { return *this += 1; }
    Strided &operator--() { return *this += -1; }
    Strided operator+(long count) const { return Strided(at + count * stride, stride); }
    long operator-(const Strided &other) const { return (at - other.at) / stride; }
    bool operator!=(const Strided &other) const { return at != other.at; }
    bool operator<(const Strided &other) const { return at < other.at; }
    bool operator>(const Strided &other) const { return at > other.at; }
};

struct Column {
    int *top;
    int rows, width;

    Strided<int> begin() const { return Strided<int>(top, width); }
    Strided<int> end() const { return Strided<int>(top + rows * width, width); }
};

// An iterator with no storage behind it, whose operators are not members.
struct Counter {
    int value;

    int operator*() const { return value; }
    void operator++() { value++; }
};
Counter &operator+=(Counter &counter, long count) {
    counter.value += count;
    return counter;
}
long operator-(Counter a, Counter b) { return a.value - b.value; }
bool operator!=(Counter a, Counter b) { return a.value != b.value; }
bool operator<(Counter a, Counter b) { return a.value < b.value; }

struct Numbers {
    int low, high;
};
Counter begin(const Numbers &numbers) { return {numbers.low}; }
Counter end(const Numbers &numbers) { return {numbers.high}; }

static void show(const char *name, const int *values) {
    long sum = 0;
    for (int i = 0; i < size; i++) sum += (i + 1L) * values[i];
    std::printf("%s %ld\n", name, sum);
}

static void ranges() {
    int plain[size], grid[4][size / 4] = {};
    std::array<int, size> boxed;
    for (int i = 0; i < size; i++) plain[i] = boxed[i] = i;

#pragma omp target teams distribute parallel for
    for (int &value : plain) value *= 3;
    show("array", plain);

    long total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (const auto &value : boxed) {
        if (value % 3 == 0) continue;
        total += value;
    }
    std::printf("std::array %ld\n", total);

#pragma omp target teams distribute parallel for collapse(2)
    for (auto &row : grid)
        for (int &value : row) value += 1 + int(&value - row);
    show("collapsed", grid[0]);

#pragma omp target teams distribute
    for (auto &row : grid) {
        const int first = row[1];
#pragma omp parallel for
        for (int &value : row) value *= first;
    }
    show("by teams", grid[0]);

#pragma omp target
    for (auto &row : grid) {
#pragma omp parallel for
        for (int i = 0; i < size / 4; i++) row[i] -= i;
    }
    show("row by row", grid[0]);

    const Numbers some = {5, 31};
#pragma omp target teams distribute parallel for
    for (int i : some) plain[i] -= i;
    show("counted", plain);
}

static void iterators(int step) {
    // One more row, so that an end may point into it.
    int table[size + 4] = {};

#pragma omp target teams distribute parallel for
    for (auto it = Strided<int>(table + 1, 4); it != Strided<int>(table + 1 + size, 4); ++it)
        *it += 7;
    show("upward", table);

#pragma omp target teams distribute parallel for
    for (auto it = Strided<int>(table + 38, 2); it > Strided<int>(table + 4, 2); it -= step)
        *it += 2;
    show("downward", table);

#pragma omp target
    {
        const Column column = {table + 3, size / 4, 4};
#pragma omp parallel for schedule(static, 3)
        for (int &value : column) value += 11;
        for (int &value : column) value *= 2;
#pragma omp parallel
        {
            Strided<int> it = column.begin();
#pragma omp for
            for (it = column.begin(); column.end() > it; it = it + step) *it += 1;
        }
    }
    show("column", table);

    const Counter low = {3}, high = {size};
#pragma omp target teams distribute parallel for
    for (Counter it = low; it < high; it += step) table[*it] += *it;
#pragma omp target teams distribute parallel for
    for (Counter it = high; it < low; ++it) table[0] = -1;
    show("counter", table);
}

int main() {
    ranges();
    iterators(3);
}
