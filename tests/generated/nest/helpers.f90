pure integer function mix(x, y)
  !$omp declare target
  integer, intent(in) :: x, y
  mix = mod(x + 2 * y, 89)
end function
pure subroutine bump(x, by)
  !$omp declare target
  integer, intent(inout) :: x
  integer, value :: by
  x = mod(x + by, 101)
end subroutine
pure subroutine pass(to, from)
  !$omp declare target
  integer, intent(inout) :: to
  integer, intent(in) :: from
  if (from > 90) return
  to = from + 1
end subroutine
pure subroutine sweep(column, last, distance)
  !$omp declare target
  integer, intent(inout) :: column(0:)
  integer, intent(in) :: last, distance
  integer :: i
  do i = 4, last
    column(i) = mod(column(i + distance) + i, 101)
  end do
end subroutine
subroutine share(column, last, distance)
  !$omp declare target
  !$acc routine vector
  integer :: column(0:), last, distance, top, i
  top = column(4 + distance)
  !$omp parallel do
  !$acc loop vector
  do i = 4, last
    column(i) = mod(column(i) + top, 101)
  end do
end subroutine
integer function thread()
  !$ use omp_lib
  !$omp declare target
  thread = 3
  !$ thread = omp_get_thread_num() + 3 * omp_get_num_threads()
end function
