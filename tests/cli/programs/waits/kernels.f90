module kernels
  implicit none
  integer :: a(64) = 0
  logical :: off = .false.
  interface step
    module procedure bump
  end interface
contains
  subroutine bump() bind(c)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, 64
      a(i) = a(i) + 1
    end do
  end subroutine

  subroutine may_stop()
    !$omp target
    if (a(1) < 0) stop
    !$omp end target
  end subroutine

  subroutine early(leaves)
    logical, intent(in) :: leaves
    !$omp target update to(a(64:64))
    !$omp target data map(a)
    call bump()
    if (leaves) return
    call bump()
    !$omp end target data
  end subroutine

  subroutine on_host()
    !$omp target if(off)
    a(1) = a(1)
    !$omp end target
  end subroutine
end module
