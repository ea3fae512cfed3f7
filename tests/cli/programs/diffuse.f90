program diffuse
  implicit none
  integer, parameter :: n = 1024
  real(8), allocatable, target :: u(:, :), v(:, :)
  integer :: i, j, step
  allocate (u(n, n), v(n, n), source=0d0)
  u(n/2, n/2) = 1
  do step = 1, 4
    !$omp target teams distribute parallel do
    do j = 2, n - 1
      do i = 2, n - 1
        v(2 + mod(i, n - 2), j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))/4
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        u(i, j) = v(i, j)
      end do
    end do
  end do
  print *, sum(u)
end program
