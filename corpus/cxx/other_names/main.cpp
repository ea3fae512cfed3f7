// Members and references that a region also reaches under another name.
#include <cstdio>

struct Counter {
  int n = 1;
  double scale = 2, cells[4] = {1, 2, 3, 4};
  double *cell = cells + 1;

  int merge(Counter &other) {
    int r = 0;
#pragma omp target map(from: r)
    {
      other.n = 5;
      r = n;
    }
    return r;
  }

  double through_pointer(double *to) {
    double r = 0;
#pragma omp target map(from: r)
    {
      r = scale;
      *to = 7;
      r += scale;
    }
    return r;
  }

  int through_object(Counter *self) {
    int r = 0;
#pragma omp target map(from: r)
    r = n + int(self->cells[3] + *cell);
    return r;
  }
};

struct Cache {
  int value = 3;
  int get() const { return value; }
  void fill() const { const_cast<Cache *>(this)->value = 4; }

  void run() const {
#pragma omp target
    fill();
  }

  int read() const {
    int r = 0;
#pragma omp target map(from: r)
    r = get() + value;
    return r;
  }
};

static int peek(const Cache &cache) {
  int r = 0;
#pragma omp target data map(cache)
#pragma omp target map(from: r)
  r = cache.get();
  return r;
}

static int poke(const Cache &seen, int *value) {
  int r = 0;
#pragma omp target map(from: r)
  {
    *value = 11;
    r = seen.get();
  }
  return r;
}

static int first_element(int *__restrict__ a) {
  int r = 0, &first = a[0];
#pragma omp target map(a[0:4], first) map(from: r)
  {
    int old = a[0];
    first = 7;
    r = old + a[0];
  }
  return r;
}

const int steps[4] = {2, 4, 6, 8};

static int step_sum() {
  struct { const int *step; } cursor = {steps + 2};
  const int *step = cursor.step;
  int sum = 0;
#pragma omp target map(sum)
  sum = steps[0] + *step;
  return sum;
}

struct Stencil {
  static constexpr int weights[3] = {1, 2, 1};
};

static long weight_index() {
  const int *last = Stencil::weights + 2;
  long index = 0;
#pragma omp target map(index)
  index = last - Stencil::weights + Stencil::weights[1];
  return index;
}

int main() {
  std::printf("%ld\n", weight_index());
  Counter counter;
  std::printf("%d\n", counter.merge(counter));
  std::printf("%g\n", counter.through_pointer(&counter.scale));
  std::printf("%d %g\n", counter.through_object(&counter), counter.scale);

  static constexpr Cache fixed;
  Cache cache;
  cache.run();
  std::printf("%d %d %d\n", cache.value, fixed.read(), peek(fixed));
  std::printf("%d\n", poke(cache, &cache.value));
  int a[4] = {1, 1, 1, 1};
  std::printf("%d %d %d\n", cache.value, first_element(a), step_sum());
}
