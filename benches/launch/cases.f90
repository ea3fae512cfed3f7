module cases
  use iso_c_binding
  implicit none
  ! As in launch.h.
  integer, parameter :: length = 256, count = 1000
  real(c_double), bind(c) :: x(length), goal(length)

  type box
    real(c_double), allocatable :: x(:), goal(:)
  end type
  real(c_double) :: fields(8, 8, 4, 12)
  type(box) :: one
  type(box), allocatable :: blocks(:)
contains

  subroutine fortran_enter() bind(c)
    one = box(x, goal)
    allocate (blocks(count), source=one)
    !$omp target enter data map(to: fields, one, blocks)
  end subroutine

  subroutine relax_in_fortran(n, x, goal, rate)
    integer, intent(in) :: n
    real(c_double), intent(inout) :: x(n)
    real(c_double), intent(in) :: goal(n), rate
    integer :: i
    !$omp target teams distribute parallel do simd
    do i = 1, n
      x(i) = x(i) + rate*(goal(i) - x(i))
    end do
  end subroutine

  subroutine fortran_arrays(turn) bind(c)
    integer(c_int), value :: turn
    call relax_in_fortran(length, x, goal, 1d-4)
  end subroutine

  subroutine combine(a, b, c, d, e, f, g, h, p, q, r, s)
    real(c_double), dimension(:, :, :), intent(out) :: a, b
    real(c_double), dimension(:, :, :), intent(in) :: c, d, e, f, g, h, p, q, r, s
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(3)
    do k = 1, size(a, 3)
      do j = 1, size(a, 2)
        do i = 1, size(a, 1)
          a(i, j, k) = c(i, j, k) + d(i, j, k) + e(i, j, k) + f(i, j, k) + g(i, j, k)
          b(i, j, k) = h(i, j, k) + p(i, j, k) + q(i, j, k) + r(i, j, k) + s(i, j, k)
        end do
      end do
    end do
  end subroutine

  subroutine fortran_twelve_arrays(turn) bind(c)
    integer(c_int), value :: turn
    associate (f => fields)
      call combine(f(:, :, :, 1), f(:, :, :, 2), f(:, :, :, 3), f(:, :, :, 4), f(:, :, :, 5), &
                   f(:, :, :, 6), f(:, :, :, 7), f(:, :, :, 8), f(:, :, :, 9), f(:, :, :, 10), &
                   f(:, :, :, 11), f(:, :, :, 12))
    end associate
  end subroutine

  subroutine fortran_reduction(turn) bind(c)
    integer(c_int), value :: turn
    real(c_double) :: total
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, length
      total = total + x(i)*goal(i)
    end do
  end subroutine

  subroutine fortran_structure(turn) bind(c)
    integer(c_int), value :: turn
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, length
      one%x(i) = one%x(i) + one%goal(i)
    end do
  end subroutine

  subroutine fortran_one_block(turn) bind(c)
    integer(c_int), value :: turn
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, length
      blocks(turn)%x(i) = blocks(turn)%x(i) + blocks(turn)%goal(i)
    end do
  end subroutine

  subroutine fortran_all_blocks(turn) bind(c)
    integer(c_int), value :: turn
    integer :: k
    !$omp target teams distribute parallel do
    do k = 1, count
      blocks(k)%x(1) = blocks(k)%x(1) + blocks(k)%goal(1)
    end do
  end subroutine
end module
