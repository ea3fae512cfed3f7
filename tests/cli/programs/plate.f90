! Heat spreads from one edge of a plate.
program plate
  implicit none
  integer, parameter :: n = 128
  real(8), target :: u(n, n), v(n, n)
  real(8) :: heat(0:n), change
  integer :: i, j, step
  u = 0
  u(1, :) = 100
  v = u
  do step = 1, 4
    change = 0
    !$acc parallel loop
    do j = 2, n - 1
      do i = 2, n - 1
        v(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))/4
        change = max(change, abs(v(i, j) - u(i, j)))
      end do
    end do
    !$acc kernels
    u = v
    !$acc end kernels
    print '(i2, f9.4)', step, change
  end do
  heat(0) = 0
  !$acc kernels
  do i = 1, n
    heat(i) = heat(i - 1)/2 + u(i, n/2)
  end do
  !$acc end kernels
  print '(f9.4)', heat(4)
end program
