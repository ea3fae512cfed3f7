void NAME(int *a) {
    auto one = [=] { return 1; };
#pragma omp target
    a[0] = one();
}
#undef NAME
