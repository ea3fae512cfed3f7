! A step has three launches and two results. The coefficients are in no data region.
program main
  implicit none
  real(8), allocatable :: a(:), b(:)
  real(8) :: total, most, c(3)
  integer :: i, step, steps
  character(9) :: word
  call get_command_argument(1, word)
  read (word, *) steps
  allocate (a(1000), b(1000), source=0d0)
  c = 1
  !$omp target data map(b)
  do step = 1, steps
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = b(i) + 1
    end do
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      b(i) = c(1)*a(i)
    end do
    total = 0; most = 0
    !$omp target teams distribute parallel do reduction(+: total) reduction(max: most)
    do i = 1, size(a)
      total = total + a(i); most = max(most, a(i))
    end do
  end do
  !$omp end target data
  deallocate (a, b)
  print '(i0, 1x, i0)', nint(total), nint(most)
end program
