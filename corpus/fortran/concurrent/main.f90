! Offloaded `do concurrent` loops, whose variables have no stated locality.
program concurrent
  implicit none
  integer, parameter :: nx = 9, ny = 5
  real :: a(nx, ny), b(nx, ny), t, pair(2)
  integer :: i, j, k, found

  do concurrent (i = 1:nx, j = 1:ny)
    a(i, j) = i + 10 * j
  end do

  i = -1
  b = 0
  do concurrent (j = ny:1:-1, i = 2:nx - 1, mod(i + j, 2) == 0)
    t = a(i - 1, j)
    pair = [t, a(i + 1, j)]
    if (j == 3) cycle
    do k = 1, 2
      b(i, j) = b(i, j) + k * pair(k)
    end do
  end do
  print '(a, f9.1, i3)', 'temporaries', sum(b), i

  found = 0
  do concurrent (j = 1:ny)
    do concurrent (i = 1:nx)
      if (a(i, j) == 47) found = 100 * i + j
    end do
  end do
  print '(a, i5)', 'one result', found
end program concurrent
