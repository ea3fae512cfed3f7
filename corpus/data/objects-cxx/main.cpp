// Members, references and mappers, and an object that maps data before and after main.
#include <cstdio>
#include <vector>

class Field {
  int length;
  double *values;

public:
  explicit Field(int length) : length(length), values(new double[length]()) {
#pragma omp target enter data map(to : values[0 : length])
  }

  ~Field() {
#pragma omp target exit data map(delete : values[ : 0])
    delete[] values;
  }

  void add(double amount) const {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < length; i++) values[i] += amount;
  }

  double last() const {
#pragma omp target update from(values[length - 1])
    return values[length - 1];
  }
};

Field field(3);

struct View {
  int length;
  int *data;
};
#pragma omp declare mapper(View view) map(view, view.data[ : view.length])

static void through_references(int &scalar, double (&array)[2], int *&pointer) {
#pragma omp target map(scalar, array, pointer[0 : 1])
  pointer[0] = array[1] = ++scalar;
}

int main() {
  field.add(1.5);
  field.add(2);

  int scalar = 1, target = 0, *pointer = &target;
  double array[2] = {};
  through_references(scalar, array, pointer);

  std::vector<int> numbers(3, 1);
  View view{3, numbers.data()};
#pragma omp target
  view.data[2] = view.length;

  std::printf("%g %d %g %d %d\n", field.last(), scalar, array[1], target, numbers[2]);
}
