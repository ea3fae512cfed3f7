! OpenACC's compute constructs, loops and routines. All sums are of whole numbers, and so exact.
module column
  implicit none
contains
  subroutine smooth(n, x, total)
    !$acc routine vector
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    real(8), intent(out) :: total
    real(8) :: copy(n), t, s
    integer :: i
    copy = x
    s = 0
    !$acc loop
    do i = 2, n - 1
      t = copy(i - 1) + copy(i + 1)
      x(i) = t
      s = s + t
    end do
    total = s
  end subroutine

  subroutine raise(n, m, x)
    !$acc routine gang
    integer, intent(in) :: n, m
    real(8), intent(inout) :: x(n, m)
    integer :: i, j
    !$acc loop
    do j = 1, m
      !$acc loop vector
      do i = 1, n
        x(i, j) = x(i, j) + j
      end do
    end do
  end subroutine

  subroutine add(total, term)
    real(8), intent(inout) :: total
    real(8), intent(in) :: term
    total = total + term
  end subroutine
end module

program compute
  use column
  implicit none
  integer, parameter :: n = 150, m = 40
  real(8) :: a(n, m), b(n, m), y(m), scratch(n), few(3), s, t, most
  integer :: i, j, k, where, count, rows
  logical :: scaled

  rows = m
  scaled = .true.
  !$acc kernels
  do j = 1, rows
    do i = 1, n
      t = mod(7*i + 3*j, 11)
      a(i, j) = t - 4
    end do
  end do
  b = 2*a
  s = sum(b) + maxval(a)
  do j = 2, rows
    b(:, j) = b(:, j) + b(:, j - 1)
  end do
  !$acc end kernels
  print *, s, t, sum(b)

  ! Reductions that no clause names, and values that are none.
  s = 1
  most = -100
  count = 0
  few = 0
  !$acc parallel loop gang
  do j = 1, rows
    !$acc loop vector
    do i = 1, n
      call add(s, a(i, j))
      most = max(most, b(i, j))
      if (a(i, j) > 0) count = count + 1
      few(2) = few(2) + a(i, j)
    end do
  end do
  print *, s, most, count, few
  most = -100
  !$acc parallel loop num_gangs(4)
  do i = 1, n
    if (b(i, 7) > most) then
      most = b(i, 7)
      where = i
    end if
  end do
  print *, most, where
  s = 0
  !$acc parallel num_gangs(3)
  do j = 1, rows
    s = s + a(5, j)
  end do
  !$acc end parallel
  print *, s

  ! A gang's own array and totals, with workers and lanes.
  !$acc parallel num_gangs(7) num_workers(2) vector_length(rows) private(scratch)
  !$acc loop gang
  do j = 1, rows
    s = 0
    !$acc loop worker vector
    do i = 1, n
      if (scaled) t = 2*a(i, j)
      scratch(i) = a(i, j)
      if (scaled) scratch(i) = t
    end do
    !$acc loop worker
    do k = 1, 2
      !$acc loop vector reduction(+:s)
      do i = 1, n
        s = s + k*i*scratch(n + 1 - i)
      end do
    end do
    y(j) = s
  end do
  !$acc end parallel
  print *, sum(y), y(3)

  ! Levels around columns, and then a loop that needs all of them.
  s = 0
  !$acc parallel async(1) private(scratch)
  !$acc loop seq private(k)
  do j = 2, rows
    k = j - 1
    !$acc loop gang(static:1) vector
    do i = 1, n
      if (a(i, j) == 0) cycle
      a(i, j) = a(i, j) + a(i, k)
    end do
    !$acc loop gang(static:1) vector reduction(+:s)
    do i = 1, n
      s = s + a(i, j)
    end do
  end do
  !$acc loop gang
  do j = 1, rows
    scratch = a(:, j)
    !$acc loop vector
    do i = 1, n
      b(i, j) = scratch(n + 1 - i)
    end do
  end do
  !$acc end parallel
  !$acc wait
  print *, s, sum(b(1, :))

  !$acc parallel loop
  do j = 1, rows
    call smooth(n, a(:, j), y(j))
  end do
  !$acc parallel num_gangs(5)
  call raise(n, rows, a)
  !$acc end parallel
  !$acc parallel loop tile(8, 4)
  do j = 1, rows
    do i = 1, n
      b(i, j) = a(i, j) + y(j)
    end do
  end do
  print *, sum(a), sum(b)

  !$acc serial loop copy(count)
  do i = 2, n
    a(i, 1) = a(i - 1, 1) + 1
    count = count + 1
  end do
  !$acc parallel loop auto num_gangs(9)
  do i = 2, n
    a(i, 2) = a(i - 1, 2) + a(i, 2)
  end do
  !$acc parallel loop
  do j = 1, rows
    !$acc loop seq
    do k = 1, n - 1
      if (b(k, j) < b(k + 1, j)) exit
    end do
    y(j) = k
  end do
  print *, a(n, 1:2), count, sum(y)
end program
