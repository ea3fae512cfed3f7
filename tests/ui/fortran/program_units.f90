module m
contains
  x = 1
  subroutine s
    !$omp barrier
  end subroutine
end module
module types
  type t
    !$omp barrier
    integer :: i
  end type
end module
subroutine unended
  !$omp target &
  i = 1
