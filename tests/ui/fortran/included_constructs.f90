subroutine narrow(a)
  integer :: a(1)
  include 'region.inc'
end

subroutine wide(a)
  real(16) :: a(1)
  include 'region.inc'
end

subroutine split(a)
  integer :: a(1)
  !$omp target
  include 'end.inc'
end
