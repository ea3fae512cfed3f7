#include <string>
#include <vector>

struct Shape { virtual int sides() { return 0; } };
struct Point { int x, y; };
struct Derived : virtual Point {};
template <class T> T variable = T();
template <class T> T elsewhere(T);

void f(int *a, Shape *shape, std::vector<int> &list, int Point::*member, Point point, Derived *derived) {
#pragma omp target
    a[0] = shape->sides();
#pragma omp target
    { Shape made; }
#pragma omp target
    list.push_back(1);
#pragma omp target
    { std::string text; }
#pragma omp target
    throw 1;
#pragma omp target
    a[0] = derived->x;
#pragma omp target
    a[0] = point.*member;
#pragma omp target
    a[0] = variable<int>;
#pragma omp target
    a[0] = elsewhere(1);
#pragma omp target
    a[0] = __PRETTY_FUNCTION__[0];
#pragma omp target
    int declared = 0;
    auto [x, y] = point;
#pragma omp target
    a[0] = x;
    union { int whole; float real; };
#pragma omp target
    a[0] = whole;
#pragma omp target
    { decltype(auto) copy = point; a[0] = copy.x; }
#pragma omp target
    for (int i = 0; int left = a[i]; i++) {
#pragma omp parallel
        a[i] = left;
    }
}

struct Buffer {
    int *data;
    void advance() {
#pragma omp target
        data = data + 1;
    }
};
