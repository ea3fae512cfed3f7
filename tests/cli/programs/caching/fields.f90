module fields
  implicit none
  integer, parameter :: n = 1000
  real(8), allocatable :: weight(:)
contains
  subroutine start()
    allocate (weight(n), source=2d0)
  end subroutine

  subroutine scale(from, to)
    real(8), intent(in) :: from(:)
    real(8), intent(out) :: to(:)
    integer :: i
    do concurrent(i=1:size(to))
      to(i) = weight(i)*from(i)
    end do
  end subroutine

  subroutine shift(from, to)
    real(8) :: from(n), to(n)
    integer :: i
    !$omp target data map(to: from) map(from: to)
    !$omp target teams distribute parallel do
    do i = 1, n
      to(i) = from(i)/2 + 1
    end do
    !$omp end target data
  end subroutine

  subroutine show(values)
    real(8) :: values(:)
    print '(i0)', nint(sum(values))
  end subroutine
end module
