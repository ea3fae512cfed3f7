subroutine s(a, grid, whole, n, x, flag, p)
  implicit none
  type pair
    integer :: i, row(2)
  end type
  integer, parameter :: fixed = 1
  integer :: n, a(3), grid(2, 2), whole(*), i
  real, target :: x
  logical :: flag
  integer, pointer :: p, q(:)
  type(pair) :: one, many(2)
  !$omp target
  n = nowhere
  n = flag
  n = flag + 1
  flag = .not. n
  n = n .plus. n
  n = 99999999999
  n = 1_3
  n = a
  n = pair
  fixed = 2
  n = (a(i), i = 1, 2)
  if (n) n = 0
  if (a > 0) n = 0
  a = [1, 2]
  a = grid
  a = whole
  a = [1, 2.0, 3]
  a = []
  n = a(1, 2)
  a = a(grid)
  n = a(k=1)
  n = one%missing
  n = n%part
  a = many%row(:)
  n = one%i(1)
  x = (flag, 1.0)
  one = pair(1)
  one = pair(1, 2, 3)
  one = pair([1, 2], 2)
  p => x
  q(:2) => a
  do concurrent (x = 1:2)
  end do
  where (a > 0)
    if (flag) n = 0
  end where
  !$omp end target
  !$omp target update to(/missing/)
  !$omp target update to(pair)
end
