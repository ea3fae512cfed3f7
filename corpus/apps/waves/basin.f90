! Water in a closed square basin, on a staggered grid.
module basin
  implicit none
  private
  public :: wp, water, fill, advance, volume, energy

  integer, parameter :: wp = selected_real_kind(12)
  real(wp), parameter :: gravity = 9.81_wp, depth = 10

  type water
    integer :: n
    real(wp) :: spacing
    ! The surface's height in each cell, and the velocities across the cells' faces.
    real(wp), allocatable :: h(:, :), u(:, :), v(:, :)
  end type water

contains

  ! Still water, with a hump off the centre.
  subroutine fill(w, n, width)
    type(water), intent(out) :: w
    integer, intent(in) :: n
    real(wp), intent(in) :: width
    integer :: i, j

    w%n = n
    w%spacing = width / n
    allocate (w%h(n, n), w%u(0:n, n), w%v(n, 0:n), source=0.0_wp)
    do j = 1, n
      do i = 1, n
        w%h(i, j) = exp(-60 * ((real(i, wp) / n - 0.4_wp)**2 + (real(j, wp) / n - 0.3_wp)**2))
      end do
    end do
  end subroutine fill

  ! One step of the linear shallow-water equations. Nothing flows through the walls.
  subroutine advance(w, dt)
    type(water), intent(inout) :: w
    real(wp), intent(in) :: dt
    integer :: i, j, n

    n = w%n
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        if (i < n) w%u(i, j) = w%u(i, j) - dt * gravity * slope(w%h(i, j), w%h(i + 1, j), w%spacing)
        if (j < n) w%v(i, j) = w%v(i, j) - dt * gravity * slope(w%h(i, j), w%h(i, j + 1), w%spacing)
      end do
    end do

    do concurrent (j = 1:n, i = 1:n)
      w%h(i, j) = w%h(i, j) - dt * depth * (slope(w%u(i - 1, j), w%u(i, j), w%spacing) &
                                            + slope(w%v(i, j - 1), w%v(i, j), w%spacing))
    end do
  end subroutine advance

  elemental real(wp) function slope(left, right, distance)
    real(wp), intent(in) :: left, right, distance

    slope = (right - left) / distance
  end function slope

  ! The water above the level of rest, which the scheme conserves.
  real(wp) function volume(w)
    type(water), intent(in) :: w
    real(wp) :: total
    integer :: j

    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do j = 1, w%n
      total = total + sum(w%h(:, j))
    end do
    volume = total * w%spacing**2
  end function volume

  ! The potential energy, for water of unit density.
  real(wp) function energy(w)
    type(water), intent(in) :: w
    real(wp) :: squares
    integer :: i, j

    squares = 0
    !$omp target teams loop collapse(2) reduction(+: squares)
    do j = 1, w%n
      do i = 1, w%n
        squares = squares + w%h(i, j)**2
      end do
    end do
    energy = gravity * squares * w%spacing**2 / 2
  end function energy

end module basin
