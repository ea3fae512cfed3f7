subroutine fortran_chain(result) bind(c)
  implicit none
  integer, intent(out) :: result
  integer :: a(4), order, i, step
  a = 0
  !$omp target enter data map(to: a) depend(out: order) nowait
  do step = 1, 3
    !$omp target teams distribute parallel do depend(inout: order) nowait
    do i = 1, 4
      a(i) = 10 * a(i) + step
    end do
  end do
  !$omp target exit data map(from: a) depend(in: order)
  result = sum(a)
end subroutine
