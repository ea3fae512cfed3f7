! Pointers and targets that lie apart in some launches, and share storage in others.
program overlap
  implicit none
  integer, parameter :: n = 64
  real(8), target :: u(n, 2)
  real(8), pointer :: p(:), q(:)

  u = 0
  !$omp target data map(u)
  p => u(:, 1)
  q => u(:, 2)
  call pointers(p, q)
  call pointers(p, p)
  call sections(u(:, 2), u)
  !$omp end target data
  print '(2f6.1)', u(n, :)
contains
  subroutine pointers(to, from)
    real(8), pointer :: to(:), from(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, n
      to(i) = from(i) + 1
      to(i) = to(i) + from(i)
    end do
  end subroutine

  subroutine sections(column, all)
    real(8), target :: column(:), all(:, :)
    real(8), pointer :: to(:)
    integer :: i
    to => column
    !$omp target teams distribute parallel do
    do i = 1, n
      to(i) = all(i, 1) + 1
      to(i) = to(i) + all(i, 2)
    end do
  end subroutine
end program
