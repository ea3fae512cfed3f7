  !$omp end target
