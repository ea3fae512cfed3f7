! Column physics whose private, automatic and temporary arrays get their sizes at run time.
module grid
  implicit none
  type dimensions
    real(8) :: spacing
    integer(2) :: tracers
    integer :: levels
  end type
  integer :: bands
  !$omp declare target(bands)
end module

module physics
  use grid
  implicit none
contains
  ! Takes two columns of its caller's array as one sequence.
  subroutine reverse(n, x)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    x = x(n:1:-1)
  end subroutine

  real(8) function radiate(t)
    !$omp declare target
    real(8), intent(in) :: t(:)
    real(8) :: flux(0:size(t), bands)
    integer(1) :: marks(size(t) / 3)
    integer :: band
    marks = 1
    do band = 1, bands
      flux(0, band) = band
      flux(1:, band) = t * band
    end do
    radiate = sum(flux(0::7, :)) + count(marks == 1)
  end function

  subroutine mix(sizes, t)
    !$omp declare target
    type(dimensions), intent(in) :: sizes
    real(8), intent(inout) :: t(sizes%levels)
    real(8) :: amounts(sizes%levels, sizes%tracers)
    amounts = spread(t, 2, int(sizes%tracers))
    t(1) = radiate(amounts(:, 1))
    t(2:) = amounts(2:, sizes%tracers) + amounts(:sizes%levels - 1, 1)
  end subroutine

  pure integer function width(n)
    !$omp declare target
    integer, intent(in) :: n
    integer :: ones(n)
    ones = 1
    width = sum(ones)
  end function

  ! The size of its result comes from a function with an automatic array.
  function repeated(n) result(values)
    !$omp declare target
    integer, intent(in) :: n
    integer :: values(width(n))
    values = n
  end function

  recursive integer function depth(n) result(total)
    !$omp declare target
    integer, intent(in) :: n
    integer :: mine(40 * n)
    mine = n
    total = 0
    if (n > 0) total = depth(n - 1)
    total = total + sum(mine)
  end function
end module

program columns
  use physics
  implicit none
  integer, parameter :: n = 260
  integer :: i, totals(n), heights(n)
  bands = 2
  !$omp target update to(bands)
  call advance(dimensions(1, 2, 5))
  call advance(dimensions(1, 3, 137))

  ! The host cannot tell these sizes, and the last columns' arrays go on the heap.
  heights = [(merge(14, mod(i, 3), i > n - 3), i = 1, n)]
  !$omp target teams distribute parallel do
  do i = 1, n
    totals(i) = depth(heights(i)) + sum(repeated(heights(i)))
  end do
  print '(i8)', sum(totals)
contains
  subroutine advance(sizes)
    type(dimensions), intent(in) :: sizes
    real(8) :: t(n, sizes%levels), work(sizes%levels, 4)
    integer :: i, k, levels
    t = reshape([(mod(k * 29, 31), k = 1, size(t))], shape(t))
    !$omp target teams distribute parallel do private(work, levels)
    do i = 1, n
      levels = sizes%levels
      work(:, 2) = t(i, :)
      work(:, 3) = i
      call reverse(2 * levels, work(1, 2))
      call mix(sizes, t(i, :))
      t(i, :) = t(i, :) + work(:, 3) - work(:, 2) / 4
    end do
    print '(2f16.2)', sum(t), sum(t(::3, ::2))
  end subroutine
end program
