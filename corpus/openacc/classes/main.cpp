// A class that keeps its data on the device, with templates, lambdas and an exception.
#include <cstdio>
#include <stdexcept>

template <class T> class Vector {
    T *data;
    int size;

public:
    explicit Vector(int size) : data(new T[size]), size(size) {
#pragma acc enter data copyin(this[0:1]) create(data[0:size])
    }

    ~Vector() {
#pragma acc exit data delete(data[0:size], this[0:1])
        delete[] data;
    }

    template <class Value> void fill(Value value) {
#pragma acc parallel loop present(data[0:size])
        for (int i = 0; i < size; i++) data[i] = value(i);
    }

#pragma acc routine vector
    T ten_from(int first) const {
        T sum = 0;
#pragma acc loop vector reduction(+ : sum)
        for (int i = 0; i < 10; i++) sum += data[first + i];
        return sum;
    }

    T sum() const {
        T sum = 0;
#pragma acc parallel loop gang reduction(+ : sum) present(this)
        for (int j = 0; j < size / 10; j++) sum += ten_from(10 * j);
        return sum;
    }
};

#pragma acc routine vector
template <class Body> void each(int n, Body body) {
#pragma acc loop vector
    for (int i = 0; i < n; i++) body(i);
}

template <class T> void number_and_throw(T *a, int n) {
#pragma acc declare copyout(a[0:n])
#pragma acc parallel loop gang
    for (int j = 0; j < n / 4; j++) each(4, [&](int i) { a[4 * j + i] = 10 * j + i; });
    throw std::runtime_error("done");
}

int main() {
    Vector<double> squares(100);
    double scale = 0.5;
    squares.fill([=](int i) { return scale * i * i; });
    int numbers[16] = {};
    try {
        number_and_throw(numbers, 16);
    } catch (const std::runtime_error &) {
        std::printf("%g %d\n", squares.sum(), numbers[14]);
    }
}
