  !$omp target
  a(1) = a(1) + 1
  !$omp end target
