! Regions without `teams`, which rex cuts into several launches.
module work
  implicit none
  type settings
    integer :: mode
    real(8) :: weight
  end type
contains
  ! Branches on values that the host may or may not share with the device.
  subroutine guarded(a, b, n, flags, how, scale)
    integer, intent(in) :: n, flags(:)
    real(8), intent(inout) :: a(0:n + 1), b(0:n + 1)
    type(settings), intent(in) :: how
    real(8), intent(in), optional :: scale
    integer :: i
    real(8) :: t
    !$omp target map(to: flags)
    !$omp parallel private(t)
    if (flags(1) == 1) then
      !$omp do
      do i = 1, n
        t = a(i - 1) + a(i + 1)
        b(i) = t*how%weight
      end do
      if (flags(flags(1) + 1) > 0 .and. how%mode /= 0) then
        !$omp do
        do i = 1, n
          t = b(n + 1 - i)
          a(i) = t + 1
        end do
        !$omp end do nowait
      end if
    else if (present(scale)) then
      !$omp do
      do i = 1, n
        a(i) = a(i)*scale
      end do
    end if
    !$omp end parallel
    !$omp end target
  end subroutine

  ! Scalars that go from one loop to the next, and loops that the device ends.
  subroutine relax(a, b, n, sweeps, last)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(0:n + 1), b(0:n + 1)
    integer, intent(out) :: sweeps, last
    integer :: i, half
    real(8) :: change, weight, table(4)
    weight = 0.5d0
    table = [1, 2, 3, 4]
    !$omp target map(from: sweeps, last) firstprivate(table) private(half)
    half = n/2
    table(2) = table(4)
    do sweeps = 1, 50
      change = 0
      !$omp parallel do reduction(max: change)
      do i = 1, n
        b(i) = weight*a(i)
        change = max(change, abs(b(i) - a(i)))
      end do
      if (change < table(2)) exit
      !$omp parallel do
      do i = 1, half*2
        a(i) = b(i)
      end do
      if (sweeps == 2) weight = weight/2
    end do
    do last = 3, 8, 2
      if (last == 5) cycle
      !$omp parallel do
      do i = last, n
        a(i) = a(i) + last
      end do
    end do
    !$omp end target
  end subroutine

  ! What a team's threads each have, and what they combine.
  subroutine team(a, n, m, total)
    integer, intent(in) :: n, m
    real(8), intent(inout) :: a(0:n + 1)
    integer, intent(inout) :: total
    integer :: i, k, step, column(m), shared(n)
    real(8) :: shift
    !$omp target map(total) private(shared)
    !$omp parallel private(shift, column) reduction(+: total)
    do step = 1, 2
      shift = a(0) + step
      !$omp do
      do i = 1, n
        do k = 1, m
          column(k) = k*i
        end do
        shared(i) = column(m) + int(shift)
      end do
      !$omp single
      a(0) = a(0) + shared(n)
      !$omp end single
      !$omp do
      do i = 1, n
        total = total + shared(n + 1 - i) - step
      end do
    end do
    !$omp end parallel
    !$omp parallel private(k)
    k = 0
    !$omp do
    do i = 1, n
      k = k + i
    end do
    !$omp barrier
    !$omp critical
    total = total + k
    !$omp end critical
    !$omp end parallel
    ! Each thread leaves the last place that it has found, so this team stays whole.
    !$omp parallel private(k)
    k = 0
    !$omp do
    do i = 1, n
      if (i == 17) k = i
    end do
    !$omp atomic
    total = total + k
    !$omp end parallel
    !$omp end target
  end subroutine

  ! The two dummies may be one variable, and the region has a copy of each.
  subroutine twins(a, p, q)
    real(8), intent(inout) :: a(300)
    integer :: p, q, i
    !$omp target
    p = p + 1
    q = q + 100
    !$omp parallel do
    do i = 1, 300
      a(i) = 1000*p + q
    end do
    !$omp end target
  end subroutine
end module

program main
  use work
  implicit none
  integer, parameter :: n = 300
  integer :: i, flags(2), sweeps, last, total
  real(8) :: a(0:n + 1), b(0:n + 1)
  a = [(i, i=0, n + 1)]
  b = 0
  flags = 1
  call guarded(a, b, n, flags, settings(1, 0.5d0))
  print '(2f14.2)', sum(a), sum(b)

  ! Only the device has the new flags.
  !$omp target data map(flags)
  !$omp target
  flags(1) = 0
  !$omp end target
  call guarded(a, b, n, flags, settings(1, 0.5d0), 2d0)
  call guarded(a, b, n, flags, settings(1, 0.5d0))
  !$omp end target data
  print '(2f14.2)', sum(a), sum(b)

  call relax(a, b, n, sweeps, last)
  print '(f14.2, 2i4)', sum(a), sweeps, last
  total = 7
  call team(a, n, 3, total)
  print '(f14.2, i10)', a(0), total
  total = 5
  call twins(a, total, total)
  ! A serial build adds both to one variable.
  if (a(7) /= 6105 .and. total == 5) error stop 1
end program
