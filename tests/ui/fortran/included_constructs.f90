subroutine twice(a)
  integer :: a(1)
  include 'region.inc'
  include 'region.inc'
end

subroutine split(a)
  integer :: a(1)
  !$omp target
  include 'end.inc'
end
