// Names that would find something else where the host file repeats them.
#include <algorithm>
#include <cstdio>

struct Left {
  int x = 1, size = 5, cells[2] = {6, 7};
  int *cell = cells;
};

struct Right {
  int x = 2;
};

struct Both : Left, Right {
  int x = 3, *cell = nullptr;
  int size() const { return 9; }

  int read() {
    int r = 0;
#pragma omp target map(from: r)
    r = 1000 * Left::size + 100 * Left::x + 10 * this->Right::x + x;
    return r;
  }

  void write() {
#pragma omp target teams distribute parallel for map(Left::cell[0:2])
    for (int i = 0; i < 2; i++) Left::cell[i] += Right::x;
#pragma omp target map(Left::x)
    Left::x = 8;
  }
};

struct Shadowed : Left {
  int read(int x) {
    enum size { none };
    int r = 0;
#pragma omp target map(from: r)
    r = Left::x + 10 * Left::size;
    return r + x;
  }
};

const int x = 2;

// The plain `x` is the constant, as the base depends on a parameter.
template <class Base> struct Dependent : Base {
  int read(const int *values) {
    int r = 0;
#pragma omp target map(from: r) map(to: values[0:x])
    r = this->x + values[1];
    return r;
  }
};

template <class T> int size_of() {
  int r = 0;
#pragma omp target map(from: r)
  r = sizeof(T);
  return r;
}

int count = 4;
static int counted() { return count; }

struct fill {
  char bytes[3];
};

inline namespace current {
struct Item {
  char bytes[5];
};
}

namespace old {
struct Item {};
}

int main() {
  Both both;
  std::printf("%d\n", both.read());
  both.write();
  std::printf("%d %d %d\n", both.Left::x, both.x, both.cells[1]);
  const int values[2] = {10, 20};
  std::printf("%d %d\n", Shadowed().read(100), Dependent<Left>().read(values));

  int r = 0;
#pragma omp target map(from: r)
  r = counted();
  std::printf("%d %d %d\n", r, size_of<fill>(), size_of<Item>());
}

// From here on, `count`, `fill` and `Item` are ambiguous.
using namespace std;
using namespace old;
