// Generic lambdas, lambdas that templates and macros make, and lambda variables beside directives.

#include <cmath>
#include <cstdio>

#define KERNEL [=]

template <class Body> void forall(int n, Body body) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) body(i);
}

// Its instantiations capture the same types, and differ only in what the lambda's text means.
template <class T, int Offset> void divide(double *values, int n) {
#pragma omp target data map(values[:n])
    forall(n, KERNEL(int i) { values[i] = T(values[i] + Offset) / T(2); });
}

template <class T> struct Field {
    typedef T Value;
    T *data;
    int size;

    void add(T amount) {
        T *to = data;
#pragma omp target data map(to[:size])
        forall(size, [=](int i) {
            const Value twice = 2 * amount;
            to[i] += twice;
        });
    }
};

static void beside_directives() {
    int table[12] = {};
#pragma omp target teams distribute
    for (int row = 0; row < 3; row++) {
        int factor = row + 1;
        auto before = [=](int i) { return factor * i; };
        auto now = [&](int i) { return factor * i; };
        factor += 10;
        {
            auto copied = [factor] { return factor; };
            auto shared = [&factor] { return factor; };
            factor++;
            factor += copied() - 2 * shared();
        }
#pragma omp parallel for
        for (int i = 0; i < 4; i++) table[4 * row + i] = before(i) + now(i);
    }
#pragma omp target parallel
    {
        auto bump = [&](int i) { table[i] += i; };
#pragma omp for
        for (int i = 0; i < 12; i++) bump(i);
    }
    for (int value : table) std::printf("%d ", value);
    std::printf("\n");
}

static int weight(int) { return 1; }
static int weight(double) { return 100; }

static void generic() {
    int whole[4] = {};
    double real[4] = {};
    const int offset = whole[0] + 3;
    auto fill = [offset](auto *values, int n) {
#pragma omp target teams distribute parallel for map(values[:n])
        for (int i = 0; i < n; i++) values[i] = i / 2.0 + offset + weight(values[i]);
    };
    fill(whole, 4);
    fill(real, 4);

    int *counts = whole;
#pragma omp target data map(whole)
    forall(4, [=](auto i) { counts[i] += weight(i); });
#pragma omp target
    {
        auto heavy = [](auto value) { return weight(value) + std::sqrt(value); };
        real[0] = heavy(4) + heavy(2.25);
    }
    std::printf("%d %g %g\n", whole[3], real[0], real[3]);
}

// The only write to each variable goes through a capture with another name.
void renamed_captures() {
    int number = 1, pair[2] = {1, 1}, before = 0;
#pragma omp target map(number, pair, before)
    {
        before = number + pair[0];
        [&own = number] { own = 5; }();
        [&own = pair[1]] { own = 6; }();
    }
    std::printf("%d %d %d\n", before, number, pair[1]);
}

#pragma pack(push, 2)
struct Packed {
    short tag = 1;
    long count = 40;
    // The device can reach `count` only through its object.
    void add() {
#pragma omp target
        count += tag + [&] { return this->count; }();
    }
};
#pragma pack(pop)

int main() {
    Packed packed;
    packed.add();
    std::printf("%ld\n", +packed.count);
    renamed_captures();
    generic();
    double values[3] = {10, 21, 32};
    divide<double, 1>(values, 3);
    divide<unsigned int, 1>(values, 2);
    divide<double, 4>(values, 1);
    long counts[2] = {1, 2};
    Field<double>{values, 3}.add(0.25);
    Field<long>{counts, 2}.add(3);
    std::printf("%g %g %g %ld %ld\n", values[0], values[1], values[2], counts[0], counts[1]);
    beside_directives();
}
