! Array reductions, scans and critical sections.
program combining
  implicit none
  integer, parameter :: n = 2500
  integer :: x(n), i, j, running, ranks(n), most, pair(0:1)
  real(8) :: grid(-1:60, 0:90), total
  real, allocatable :: moments(:)
  logical :: hit(0:19)
  complex :: waves(0:29) = (1, 2)

  x = [(mod(i*i*7 + i, 10007), i = 1, n)]
  grid = 1
  allocate (moments(24), source=0.0)
  hit = .false.
  call deposit(grid(::2, :), x)
  call deposit(grid(3:9, 4:6), x)
  !$omp target teams distribute parallel do reduction(+: moments, waves) reduction(.or.: hit)
  do i = 1, n
    moments = moments + mod(x(i), 5)
    moments(2:4) = moments(2:4) - 1
    waves(mod(i, 30)) = waves(mod(i, 30)) + cmplx(mod(x(i), 4), -mod(i, 3))
    hit(mod(x(i), 20)) = hit(mod(x(i), 20)) .or. x(i) > 9990
  end do
  print '(2i12, 1x, 20l1)', nint(sum(grid*grid), 8), nint(sum(moments)), hit
  print '(4f9.0)', waves(7), sum(waves)

  running = 3
  !$omp target parallel do reduction(inscan, +: running) collapse(2)
  do j = 0, n - 1, 100
    do i = 1, 100
      ranks(i + j) = running
      !$omp scan exclusive(running)
      if (mod(x(i + j), 3) == 0) running = running + 1
    end do
  end do
  print '(3i10)', running, ranks(n), sum(ranks)

  pair = 1
  !$omp target parallel do reduction(inscan, +: pair)
  do i = 1, n
    pair(mod(x(i), 2)) = pair(mod(x(i), 2)) + 1
    !$omp scan inclusive(pair)
    ranks(i) = pair(0) - 2*pair(1)
  end do
  print '(3i10)', pair, sum(ranks)

  total = 0
  most = 0
  !$omp target teams distribute parallel do map(tofrom: total, most)
  do i = 1, n
    !$omp critical
    total = total + x(i)
    most = max(most, x(i))
    ranks(mod(i, 4) + 1) = ranks(mod(i, 4) + 1) - 1
    !$omp end critical
  end do
  print '(6i10)', nint(total), most, ranks(1:4)

contains
  subroutine deposit(cells, x)
    real(8), intent(inout) :: cells(0:, 0:)
    integer, intent(in) :: x(:)
    real(8) :: dense(0:size(cells, 1) - 1, 0:size(cells, 2) - 1)
    integer :: i, p, q
    dense = cells
    !$omp target teams distribute parallel do private(p, q) reduction(+: dense)
    do i = 1, size(x)
      p = mod(x(i), size(dense, 1))
      q = mod(i, size(dense, 2))
      dense(p, q) = dense(p, q) + mod(x(i), 9) - 2
    end do
    cells = dense
    !$omp target teams distribute parallel do reduction(max: cells)
    do i = 1, size(x)
      if (cells(mod(i, 7), 1) < mod(x(i), 90)) cells(mod(i, 7), 1) = mod(x(i), 90)
    end do
  end subroutine
end program
