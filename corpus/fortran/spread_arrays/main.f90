! Array statements and plain loops that stand directly in a region, and get the whole device.
module work
  implicit none
contains
  subroutine statements(a, b, c, v, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n, n), b(n, n), v(:)
    real(8), allocatable, intent(inout) :: c(:, :)
    integer :: step
    !$omp target map(to: n)
    c = matmul(a, transpose(b))
    do step = 1, 2
      a(2:n, :) = a(2:n, :) - a(1:n - 1, :)*b(step, 1)
      v(2:n - 1) = v(1:n - 2) + v(3:n) + sum(a(2:n - 1, :), dim=2)
    end do
    where (a > 0)
      b = cshift(b, 1, dim=2)
    elsewhere
      b = -b
    end where
    !$omp end target
    !$omp target teams workdistribute
    c = c + 2*b
    a = a - sum(b)
    !$omp end target teams workdistribute
    !$omp target parallel
    !$omp workshare
    a(n:1:-1, :) = a
    forall(step=1:n) v(step) = v(n + 1 - step) + c(step, step)
    !$omp end workshare
    !$omp end target parallel
  end subroutine

  subroutine reductions(x, sizes, places)
    real, intent(in) :: x(:, :)
    real, intent(out) :: sizes(3)
    integer, intent(out) :: places(7)
    !$omp target
    sizes(1) = maxval(x)
    sizes(2) = minval(x, mask=x > 100)
    sizes(3) = norm2(x)
    places(1:2) = maxloc(x)
    places(3:4) = minloc(x, back=.true.)
    places(5) = findloc(x(:, 2), 3., dim=1)
    places(6) = count(x < 2)
    places(7) = merge(1, 0, any(x == 4))
    !$omp end target
  end subroutine

  ! These are independent only if the pointers lead to different data.
  subroutine shifts(p, q, last)
    real(8), pointer, intent(in) :: p(:), q(:)
    integer, intent(out) :: last
    integer :: i
    !$omp target map(from: last)
    p = q + 1
    do i = 1, size(p)
      last = 2*i
      p(i) = q(i) + last
    end do
    !$omp end target
  end subroutine
end module

program main
  use, intrinsic :: ieee_arithmetic
  use work
  implicit none
  integer, parameter :: n = 40
  integer :: i, j, places(7)
  real(8) :: a(n, n), b(n, n), v(n)
  real(8), target :: t(2*n)
  real(8), allocatable :: c(:, :)
  real(8), pointer :: p(:), q(:)
  real :: x(n, 3), sizes(3)
  allocate (c(n, n))
  a = reshape([((mod(i*j, 7) - 3, i=1, n), j=1, n)], [n, n])
  b = reshape([((mod(i + j*j, 5), i=1, n), j=1, n)], [n, n])
  v = [(i, i=1, n)]
  call statements(a, b, c, v, n)
  print '(4f16.1)', sum(a*b), sum(b*c), sum(c(:, 3)*v), sum(a(:, 2)*v)

  x = b(:, 1:3)
  do i = 1, 3
    call reductions(x, sizes, places)
    if (i == 2) sizes(3) = 0 ! Compilers differ on the norm of infinities.
    print '(3es11.3, 7i4)', sizes, places
    x = ieee_value(1., ieee_negative_inf)
    if (i == 2) x = 3
    x(1, 1) = merge(x(1, 1), 1e30, i == 1)
  end do

  t = [(i, i=1, 2*n)]
  !$omp target data map(t)
  do i = 2, n + 1, n - 1
    p => t(i:i + n - 1)
    q => t(1:n)
    call shifts(p, q, j)
  end do
  !$omp end target data
  print '(f16.1, i4)', sum(t), j
end program
