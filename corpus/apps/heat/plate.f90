! A square plate whose edges are held at zero, and the explicit scheme that cools it.
module plate
  use, intrinsic :: iso_c_binding, only: c_double
  implicit none
  private
  public :: wp, heat_up, advance, amplification

  integer, parameter :: wp = c_double
  real(wp), parameter :: pi = 3.141592653589793_wp

contains

  ! Gives the plate the shape of its slowest mode, which then only shrinks.
  subroutine heat_up(t, n, peak)
    integer, intent(in) :: n
    real(wp), intent(out) :: t(0:n + 1, 0:n + 1)
    real(wp), intent(in) :: peak
    integer :: i, j

    !$omp target teams distribute parallel do collapse(2) map(from: t)
    do j = 0, n + 1
      do i = 0, n + 1
        if (min(i, j) == 0 .or. max(i, j) == n + 1) then
          t(i, j) = 0
        else
          t(i, j) = peak * sin(pi * i / (n + 1)) * sin(pi * j / (n + 1))
        end if
      end do
    end do
  end subroutine heat_up

  ! One time step. `rate` is the diffusivity times the step, over the square of the spacing.
  subroutine advance(old, new, rate)
    real(wp), intent(in) :: old(0:, 0:)
    real(wp), intent(inout) :: new(0:, 0:)
    real(wp), intent(in) :: rate
    integer :: i, j, nx, ny

    nx = ubound(old, 1) - 1
    ny = ubound(old, 2) - 1
    !$omp target teams distribute parallel do collapse(2) map(to: old) map(tofrom: new)
    do j = 1, ny
      do i = 1, nx
        ! The five-point Laplacian.
        new(i, j) = old(i, j) + rate * (old(i - 1, j) + old(i + 1, j) &
                                        + old(i, j - 1) + old(i, j + 1) - 4 * old(i, j))
      end do
    end do
  end subroutine advance

  ! The exact factor by which one step scales the slowest mode.
  pure function amplification(n, rate) result(factor)
    integer, intent(in) :: n
    real(wp), intent(in) :: rate
    real(wp) :: factor

    factor = 1 - 8 * rate * sin(pi / (2 * (n + 1)))**2
  end function amplification

end module plate
