// Templates, methods and functions of a namespace whose parallel regions use their caller's team.
#include <cstdio>

constexpr int N = 50;

template <class T, int Stride> T total(const T *v, int n) {
  T sum = T(0);
  if (n < Stride) return sum;
#pragma omp parallel for reduction(+: sum)
  for (int i = 0; i < n; i += Stride) sum += v[i];
  return sum;
}

namespace physics {
constexpr double gain = 2;

void heat(double (&row)[N], const double &by) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) row[i] += gain * by;
}
} // namespace physics

class Column {
  double values[N];
  int steps;

  double top() const { return values[N - 1]; }

public:
  void fill(double first) {
    steps = 0;
#pragma omp parallel for
    for (int i = 0; i < N; i++) values[i] = first + i;
  }

  double mean() const { return total<double, 1>(values, N) / N; }

  double step(int times) {
    while (times-- > 0) {
      physics::heat(values, top() > 60 ? 0.5 : 1.0);
      steps++;
    }
    return mean() + steps;
  }
};

template <class T> struct Grid {
  T cells[N];

  void shift(T by) {
    T edge = cells[0];
#pragma omp parallel for
    for (int i = 0; i < N; i++) cells[i] += by + edge;
  }
};

static void scale(int *v, int by) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) v[i] *= by;
}

static void scale(float *v, float &by) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) v[i] *= by;
  by = v[1];
}

int main() {
  Column columns[3];
  Grid<int> grids[3] = {};
  double out[3];
#pragma omp target teams distribute map(from: columns, out) thread_limit(40)
  for (int b = 0; b < 3; b++) {
    Column *column = &columns[b];
    column->fill(10 * b);
    out[b] = columns[b].step(b + 1);
    Grid<float> own = {{1, 2}};
    float by = 3;
    own.shift(b);
    grids[b].shift(b + 2);
    scale(grids[b].cells, 2);
    scale(own.cells, by);
    out[b] += total<int, 2>(grids[b].cells, N) + total<float, 1>(own.cells, N) + by;
  }
  std::printf("%.1f %.1f %.1f\n", out[0], out[1], out[2]);

  // Each thread runs the methods by itself here.
#pragma omp target teams distribute parallel for map(from: out)
  for (int b = 0; b < 3; b++) out[b] = columns[b].step(1);
  std::printf("%.1f %.1f %.1f\n", out[0], out[1], out[2]);
}
