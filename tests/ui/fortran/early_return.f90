subroutine scale(a, n)
  integer :: n
  real :: a(n)
  !$omp target data map(a)
  if (n == 0) then
    include 'return.inc'
  end if
  !$omp end target data
end subroutine
