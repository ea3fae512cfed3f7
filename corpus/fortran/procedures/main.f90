! The ways of passing arguments to device procedures, and of returning results.
module tools
  implicit none
  integer :: calls(3) = [10, 20, 30]
  integer, allocatable :: table(:)
  !$omp declare target(calls, table)
contains
  subroutine number(a, n)
    !$omp declare target
    integer, intent(in) :: n
    integer :: a(0:n - 1), i
    do i = 0, n - 1
      a(i) = 10 * a(i) + i
    end do
  end subroutine

  integer function corner(a, rows)
    !$omp declare target
    integer :: rows, a(rows, -1:*)
    corner = a(rows, 0)
  end function

  subroutine stamp(a)
    !$omp declare target
    integer, intent(inout) :: a(0:, :)
    a(0, :) = a(ubound(a, 1), :) + size(a)
  end subroutine

  integer function total(a, factor, mask)
    !$omp declare target
    integer, contiguous, intent(in) :: a(:)
    integer, optional, value :: factor
    logical, optional, intent(in) :: mask(:)
    total = sum(a, mask=mask)
    if (present(factor)) then
      factor = factor + 1
      total = total * factor
    end if
  end function

  integer function relay(a, factor)
    !$omp declare target
    integer, intent(in) :: a(:)
    integer, optional, intent(in) :: factor
    relay = 0
    if (present(factor)) relay = total(a, factor)
    relay = relay + total(a, mask=a > 4)
  end function

  pure function running(a) result(sums)
    !$omp declare target
    integer, intent(in) :: a(:)
    integer :: sums(0:size(a) - 1), work(size(a) * 40), i
    work = 1
    sums = [(sum(a(:i)), i=1, size(a))] + sum(work)
  end function

  pure function cross(a, b)
    !$omp declare target
    integer, intent(in) :: a(3), b(3)
    integer :: cross(3)
    cross = cshift(a, 1) * cshift(b, 2) - cshift(a, 2) * cshift(b, 1)
  end function

  elemental integer function clip(value, limit)
    !$omp declare target
    integer, intent(in) :: value, limit
    clip = min(value, limit)
  end function

  elemental subroutine swap(a, b)
    !$omp declare target
    integer, intent(inout) :: a, b
    integer :: new
    new = a; a = b; b = new
  end subroutine

  recursive integer function factorial(n) result(product)
    !$omp declare target
    integer, value :: n
    product = 1
    if (n > 1) product = n * factorial(n - 1)
  end function

  function label(name, n)
    !$omp declare target
    character(*), intent(in) :: name
    integer, intent(in) :: n
    character(len(name) + 1) :: label
    label = name // achar(iachar('0') + n)
  end function

  subroutine accumulate(a)
    !$omp declare target
    integer, intent(inout) :: a(-1:)
    integer :: double
    double = 2
    call step(1)
    calls = calls + table(0:2)
  contains
    subroutine step(i)
      integer, intent(in) :: i
      a(i) = a(-1) * double + table(i)
    end subroutine
  end subroutine
end module

program procedures
  use tools
  implicit none
  integer :: a(8), m(3, 4), s(8), i
  character(8) :: name

  a = [(i, i=1, 8)]
  m = reshape([(mod(5 * i, 12), i=1, 12)], shape(m))
  table = [4, 5, 6]
  deallocate (table)
  allocate (table(0:2), source=[7, 8, 9])
  !$omp target enter data map(to: table)

  !$omp target map(tofrom: a, m) map(from: s, name)
  s(1) = corner(m, 2) + 100 * corner(m(2, 2), 1 + 1) + 10000 * corner(m(1:3:2, :), 2)
  s(2) = total(m(2, :), 2) + relay(a(8:1:-2), 3) + relay(a + 1)
  s(3:5) = cross(a(1:3), m(3, 2:4))
  s(6:8) = clip(running(m(1, 1:3)), 130) + factorial(a(4))
  call number(m(2, :), 4)
  call number(a(6), 3)
  call stamp(m(3:1:-1, 2:4:2))
  call swap(a(1:3), m(:, 1))
  call accumulate(a(2:8:2))
  a(1:4) = running(a(4:1:-1))
  name = label(label('ab', 1), 2)
  !$omp end target
  !$omp target update from(calls)

  print '(12(1x, i0))', m, a
  print '(8(1x, i0))', s, calls
  print '(a, ".")', name
end program
