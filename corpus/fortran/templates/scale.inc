  real(wp) :: factor = wp / 3.0_wp
  !$omp declare target(factor)
contains
  real(wp) function scaled(x)
    real(wp), intent(in) :: x
    !$omp declare target
    scaled = factor * x
  end function

  subroutine scale(a)
    real(wp), intent(inout) :: a(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = scaled(a(i))
    end do
  end subroutine
