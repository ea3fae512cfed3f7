  !$omp target
  a(1) = 0
  !$omp end target
