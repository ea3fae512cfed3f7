#include <array>

struct Forward {
    int *at;
    int &operator*() const { return *at; }
    Forward &operator++() { ++at; return *this; }
    Forward &operator+=(long n) { at += n; return *this; }
    bool operator!=(Forward other) const { return at != other.at; }
};
struct Pair { int x, y; };

void f(int *a, Forward first, Forward last, Forward it) {
    int row[4];
    Pair pairs[4];
#pragma omp target parallel for
    for (Forward each = first; each != last; ++each) *each = 0;
#pragma omp target parallel for
    for (Forward each = first; *each; ++each) *each = 0;
#pragma omp target parallel for lastprivate(it)
    for (it = first; it != last; ++it) *it = 0;
#pragma omp target parallel for
    for (auto [x, y] : pairs) a[x] = y;
#pragma omp target parallel for
    for (int row : row) a[row] = 0;
#pragma omp target parallel for
    for (const int &each : std::array<int, 2>{1, 2}) a[each] = 0;
}
