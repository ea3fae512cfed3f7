#include <vector>

template <class T> class Solver {
    std::vector<T> values;
    T *p;

public:
    Solver() : values(64), p(values.data()) {
#pragma omp target enter data map(to: p[:64])
    }
    void bump() {
        T *q = p;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < 64; i++) q[i]++;
    }
    void steps(int count) {
        for (int i = 0; i < count && i < int(values.size()); i++) bump();
    }
};
