! Many launches of a kernel that has next to nothing to do. The size is their number.
module launches_benchmark
  use harness
  implicit none
  private
  public :: launches

  integer, parameter :: length = 256

contains

  subroutine relax(n, x, goal, rate)
    integer, intent(in) :: n
    real(dp), intent(inout) :: x(n)
    real(dp), intent(in) :: goal(n), rate
    integer :: i
    !$omp target teams distribute parallel do simd
    do i = 1, n
      x(i) = x(i) + rate * (goal(i) - x(i))
    end do
  end subroutine

  real(dp) function launches(n)
    integer, intent(in) :: n
    real(dp) :: x(length), goal(length)
    integer :: step
    call random_reals(x, length)
    call random_reals(goal, length)
    call enter(transfers)
    !$omp target data map(tofrom: x) map(to: goal)
    do while (next_pass())
      do step = 1, n
        call relax(length, x, goal, 1e-4_dp)
      end do
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    launches = checksum_reals(x, length)
  end function
end module
