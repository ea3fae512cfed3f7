#include <omp.h>

#define num_threads 3

template <class T> struct Base {
  T total, spare;
};

template <class T> struct Sum : Base<T> {
  using Base<T>::total;
  using Base<T>::spare;

  void add(T step) {
#pragma omp target teams distribute parallel for reduction(+ : total) private(spare)
    for (int i = 0; i < num_threads; i++) total += spare = step;
  }
};

extern "C" int old_cxx(void) {
  Sum<int> sum;
  sum.total = 34;
  sum.spare = 0;
  sum.add(2);
  omp_set_default_device(omp_get_initial_device());
  sum.add(2);
#pragma omp target data map(sum) use_device_addr(sum)
  {}
  return sum.total + sum.spare;
}
