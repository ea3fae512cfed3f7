! Device procedures that only another file's kernels call.
module columns
  implicit none
  type tally
    integer :: start = 77, count
  end type
  integer :: scratch = 3
contains
  subroutine heat(t)
    integer :: t(:), k
    type(tally) :: own
    !$omp declare target
    own%start = 0
    !$omp loop bind(parallel) private(own)
    !$omp unroll partial(2)
    do k = 1, size(t)
      t(k) = own%start + k
    end do
  end subroutine

  integer function doubled(i)
    integer :: i
    scratch = 2 * i
    doubled = scratch
  end function
end module
