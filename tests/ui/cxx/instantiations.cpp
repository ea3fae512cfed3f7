struct Pair { int first, second; };

template <class T> void use(T) {}

template <class T> void reset(T value) {
#pragma omp target
  { value = T(); use(value); }
}

void both() {
  reset(1);
  reset(Pair());
}
