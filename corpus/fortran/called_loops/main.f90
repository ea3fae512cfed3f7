! Loops of called procedures that no `parallel` governs, and that can use the threads of a team.
module physics
  implicit none
contains
  ! Plain loops and array statements over the columns of a block, with automatic arrays.
  subroutine diffuse(klon, klev, t, q)
    !$omp declare target
    integer, intent(in) :: klon, klev
    real(8), intent(inout) :: t(klon, klev)
    real(8), intent(in) :: q(klon, klev)
    real(8) :: flux(klon), rate, pair(2)
    integer :: jl, jk
    flux(:) = 0
    do jk = 2, klev
      do jl = 1, klon
        rate = q(jl, jk) - q(jl, jk - 1)
        pair(1) = rate
        pair(2) = flux(jl)
        flux(jl) = pair(1) + pair(2) / 2
      end do
      call apply(klon, t(:, jk), flux)
    end do
    ! Each pass needs the one before.
    do jl = 2, klon
      t(jl, 1) = t(jl - 1, 1) + 1
    end do
  end subroutine

  subroutine apply(n, y, x)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(inout) :: y(n)
    real(8), intent(in) :: x(n)
    y = y + x
  end subroutine

  subroutine gather(n, y, x, from, total)
    !$omp declare target
    integer, intent(in) :: n, from(n)
    real(8), intent(out) :: y(n), total
    real(8), intent(in) :: x(n)
    integer :: i
    total = 0
    !$omp loop bind(parallel) reduction(+: total)
    do i = 1, n
      y(from(i)) = x(i)
      total = total + x(i)
    end do
  end subroutine

  ! Its team has one thread, so its iterations may update the same bin.
  subroutine count_bins(n, bins, from)
    !$omp declare target
    integer, intent(in) :: n, from(n)
    real(8), intent(inout) :: bins(n)
    integer :: i
    !$omp do
    do i = 1, n
      bins(1 + mod(from(i), 3)) = bins(1 + mod(from(i), 3)) + 1
    end do
    !$omp do
    do i = 1, n
      bins(i) = 2 * bins(i)
    end do
  end subroutine
end module

program main
  use physics
  implicit none
  integer :: klon, klev, ib, i
  integer, allocatable :: from(:)
  real(8), allocatable :: t(:, :, :), q(:, :, :), rows(:, :), long(:), other(:)
  real(8) :: totals(3)
  klon = 40; klev = 4
  allocate (t(klon, klev, 3), q(klon, klev, 3), rows(50, 12))
  q = reshape([(mod(i * i, 11), i = 1, size(q))], shape(q))
  t = 1; rows = 1; from = [(klon + 1 - i, i = 1, klon)]

  !$omp target teams distribute
  do ib = 1, 3
    call diffuse(klon, klev, t(:, :, ib), q(:, :, ib))
  end do
  !$omp target teams distribute parallel do
  do ib = 1, 3
    call diffuse(klon, klev, t(:, :, ib), q(:, :, ib))
  end do
  !$omp target
  call diffuse(klon, klev, t(:, :, 2), q(:, :, 1))
  !$omp end target
  print '(3f12.2)', sum(sum(t, 1), 1)

  !$omp target teams loop map(from: totals)
  do ib = 1, 3
    call gather(klon, t(:, 1, ib), q(:, 2, ib), from, totals(ib))
  end do
  !$omp target teams distribute
  do ib = 1, 3
    call count_bins(klon, t(:, 1, ib), from)
  end do
  print '(6f10.1)', totals, t(1:3, 1, 2)

  ! The call is a launch of its own, between those of the array statements.
  allocate (long(300), other(300))
  !$omp target map(from: long, other)
  long = 1
  other = 2
  do i = 1, 2
    call apply(300, long, other)
    other = other + long
  end do
  !$omp end target
  print '(2f10.1)', sum(long), sum(other)

  ! Neighbouring iterations have neighbouring elements already.
  !$omp target teams distribute
  do i = 1, 50
    call apply(12, rows(i, :), q(1:12, 1, 1))
  end do
  print '(f10.1)', sum(rows)
end program
