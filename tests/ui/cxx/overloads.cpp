struct Base {};
struct Derived : Base {};

int pick(Base) { return 1; }
void early(int *a) {
#pragma omp target
    a[0] = pick(Derived());
}

int pick(Derived) { return 2; }
void late(int *a) {
#pragma omp target
    a[0] = pick(Derived());
}
