subroutine s(n)
  !$omp target
  !$omp section
  !$omp end target
  !$omp target
  !$omp parallel
  !$omp teams
  !$omp end teams
  !$omp end parallel
  !$omp end target
  !$omp target
  !$omp task_iteration depend(in: n)
  !$omp end target
end
