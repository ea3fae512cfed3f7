subroutine from_module(n)
  use netcdf, only: nf90_max_name
  !$omp target
  n = nf90_max_name
  !$omp end target
end

subroutine from_any_module(n)
  use netcdf
  !$omp target
  n = nf90_max_name
  !$omp end target
end

subroutine from_include(n)
  include 'missing.inc'
  !$omp target
  n = k
  !$omp end target
end

subroutine from_unknown_statement(n)
  integer, odd :: k
  !$omp target
  n = k
  !$omp end target
end

subroutine untyped(n)
  implicit none
  dimension :: k(2)
  type(missing) :: object
  integer :: n
  !$omp target
  n = k(1)
  n = object%i
  !$omp end target
end

subroutine implicitly_typed
  real :: a(3)
  !$omp target data use_device_addr(a)
  call solve(a, info)
  !$omp end target data
end

submodule (no_parent) child
contains
  module procedure s
    !$omp target
    n = k
    !$omp end target
  end procedure
end submodule
