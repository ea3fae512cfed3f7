! Procedures that a team's sequential code calls, and whose parallel regions use its threads.
module physics
  implicit none
  type :: settings
    real(8) :: rate = 2
    integer :: passes = 3
  end type
contains
  ! Automatic arrays and scalars that the team shares, and a temporary in no clause.
  subroutine column(nproma, nlev, t, total)
    !$omp declare target
    integer, intent(in) :: nproma, nlev
    real(8), intent(inout) :: t(nproma, nlev)
    real(8), intent(out) :: total
    real(8) :: flux(nproma, 0:nlev), weight(4), scale, below
    integer :: jl, jk
    weight = [1, 2, 3, 4]
    scale = 0
    do jk = 1, nlev
      if (t(1, jk) < 0) then
        total = -1
        return
      end if
      scale = scale + 1
    end do
    !$omp parallel do
    do jl = 1, nproma
      flux(jl, 0) = jl
    end do
    do jk = 1, nlev
      !$omp parallel do
      do jl = 1, nproma
        below = flux(nproma + 1 - jl, jk - 1)
        flux(jl, jk) = below + scale * weight(1 + mod(jl, 4))
      end do
      call add(t(:, jk), flux(:, jk))
    end do
    total = norm(t(:, nlev)) + 2 * norm(flux(1::2, 0))
  end subroutine

  subroutine add(y, x)
    !$omp declare target
    real(8), intent(inout) :: y(:)
    real(8), intent(in) :: x(:)
    integer :: i
    !$omp parallel do
    do i = 1, size(y)
      y(i) = y(i) + x(i)
    end do
  end subroutine

  real(8) function norm(x) result(s)
    !$omp declare target
    real(8), intent(in) :: x(:)
    integer :: i
    s = 0
    if (size(x) == 0) return
    !$omp parallel do reduction(+: s)
    do i = 1, size(x)
      s = s + abs(x(i))
    end do
  end function

  ! It changes a dummy with `value`, and gets a copy of a strided argument.
  subroutine relax(n, row, first, how)
    !$omp declare target
    integer, value :: n
    real(8) :: row(n)
    integer, value :: first
    type(settings), intent(out) :: how
    integer :: i
    do while (first < how%passes)
      first = first + 1
      !$omp parallel num_threads(5)
      !$omp do
      do i = 1, n
        row(i) = row(i) * how%rate + first
      end do
      !$omp end parallel
    end do
  end subroutine

  integer function next(counter)
    !$omp declare target
    integer, intent(inout) :: counter
    counter = counter + 1
    next = counter
  end function

  recursive subroutine halve(x)
    !$omp declare target
    real(8), intent(inout) :: x(:)
    integer :: i, n
    n = size(x)
    if (n > 4) call halve(x(:n / 2))
    !$omp parallel do
    do i = 1, n
      x(i) = x(i) + n
    end do
  end subroutine
end module

program main
  use physics
  implicit none
  integer :: nproma, nlev, nblk, ib, calls
  real(8), allocatable :: t(:, :, :), totals(:), big(:, :, :)
  real(8) :: s
  type(settings) :: how
  nproma = 40; nlev = 3; nblk = 3
  allocate (t(nproma, nlev, nblk), totals(nblk), big(100, 70, 1))
  t = 1; t(1, 2, 2) = -5; big = 1

  !$omp target teams distribute thread_limit(nproma)
  do ib = 1, nblk
    call column(nproma, nlev, t(:, :, ib), totals(ib))
  end do
  print '(4f12.1)', totals, sum(t)

  !$omp target teams loop
  do ib = 1, nblk
    if (norm(t(:, 1, ib)) > nproma) totals(ib) = norm(t(:, 2, ib)) - norm(t(2:1, 2, ib))
  end do
  print '(3f12.1)', totals

  ! Each thread runs the procedures by itself here.
  !$omp target teams distribute parallel do
  do ib = 1, nblk
    call column(nproma, nlev, t(:, :, ib), totals(ib))
  end do
  print '(4f12.1)', totals, sum(t)

  calls = 0
  !$omp target map(tofrom: s, calls) private(how) thread_limit(48)
  call relax(nlev, t(2, :, 1), next(calls), how)
  call halve(t(:, 1, 3))
  s = norm(t(2, :, 1)) + how%rate
  !$omp end target
  print '(2f12.1, i3)', s, sum(t), calls

  ! Its array is too large for shared memory.
  !$omp target teams distribute thread_limit(32)
  do ib = 1, 1
    call column(size(big, 1), size(big, 2), big(:, :, ib), totals(ib))
  end do
  print '(2f14.1)', totals(1), sum(big)
end program
