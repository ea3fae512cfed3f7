! Loops, private arrays, reductions, teams and atomics, from Fortran.
program regions
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp), allocatable :: field(:, :)
  integer :: i, j

  allocate (field(-2:20, 0:8))
  do j = 0, 8
    do i = -2, 20
      field(i, j) = mod(7*i*i + 3*j, 23)
    end do
  end do
  call loops(field, 3)
  call columns(field, size(field, 1), size(field, 2))
  call reductions(field)
  call teams(field, size(field, 1), size(field, 2))
  call atomics()
  call one_team()

contains

  subroutine loops(a, step)
    real(dp), intent(inout) :: a(:, :)
    integer, intent(in) :: step
    integer :: i, j
    real(dp) :: t

    !$omp target teams distribute parallel do collapse(2) lastprivate(i, j)
    do j = size(a, 2), 1, -2
      do i = 2, size(a, 1), step
        t = a(i, j)
        if (t > 15) cycle
        a(i, j) = 2*t + i - j
      end do
    end do
    print *, 'loops', sum(a), i, j

    !$omp target teams loop
    do j = 1, size(a, 2)
      !$omp loop
      do i = j, size(a, 1)
        a(i, j) = a(i, j) + 1
      end do
    end do
    print *, 'loop in loop', sum(a)
  end subroutine loops

  ! Private arrays of constant and of run-time size.
  subroutine columns(a, n, m)
    integer, intent(in) :: n, m
    real(dp), intent(inout) :: a(n, m)
    real(dp) :: work(0:n), weights(2)
    integer :: i, j

    weights = [1, 2]
    !$omp target teams distribute parallel do private(work) firstprivate(weights)
    do j = 1, m
      work(0) = 0
      do i = 1, n
        work(i) = work(i - 1) + a(i, j)
      end do
      a(1, j) = weights(1)*work(n) + weights(2)*work(n/2)
    end do
    print *, 'columns', sum(a(1, :))
  end subroutine columns

  subroutine reductions(a)
    real(dp), intent(in) :: a(:, :)
    real(dp) :: total, lowest, rows(size(a, 1))
    complex(dp) :: wave
    integer :: i, j, bits, bins(0:5)
    logical :: positive, odd

    total = 1; lowest = huge(lowest); rows = 0; wave = (1, -1); bits = 0; bins = 0
    positive = .true.; odd = .false.
    !$omp target teams distribute parallel do collapse(2) num_teams(4) thread_limit(24) &
    !$omp reduction(+: total, wave, rows, bins(1:4)) reduction(min: lowest) reduction(ior: bits) &
    !$omp reduction(.and.: positive) reduction(.neqv.: odd)
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        total = total + a(i, j)
        wave = wave + cmplx(i, a(i, j), dp)
        rows(i) = rows(i) + a(i, j)
        bins(1 + mod(i, 4)) = bins(1 + mod(i, 4)) + j
        lowest = min(lowest, a(i, j))
        bits = ior(bits, i*j)
        positive = positive .and. a(i, j) > 0
        odd = odd .neqv. a(i, j) > 9
      end do
    end do
    print *, 'reductions', total, lowest, wave, bits, positive, odd
    print *, rows(1), rows(size(rows)), bins
  end subroutine reductions

  subroutine teams(a, n, m)
    integer, intent(in) :: n, m
    real(dp), intent(inout) :: a(n, m)
    real(dp) :: column(n), edge(2), mean
    integer :: i, j, pass

    !$omp target teams distribute private(column, edge, mean) thread_limit(10)
    do j = 1, m
      edge = [a(1, j), a(n, j)]
      do pass = 1, 4
        mean = 0
        !$omp parallel do reduction(+: mean)
        do i = 1, n
          column(i) = a(n + 1 - i, j)
          mean = mean + column(i)
        end do
        if (mean > 2000) exit
        !$omp parallel do
        do i = 1, n
          a(i, j) = column(i) + pass + edge(1 + mod(i, 2))
        end do
      end do
      a(2, j) = pass
    end do
    print *, 'teams', sum(a), a(2, :)
  end subroutine teams

  subroutine atomics()
    integer :: i, counts(4), highest, next, ticket, tickets
    real :: halves

    counts = 0; highest = 0; next = 0; tickets = 0; halves = 0
    !$omp target teams distribute parallel do map(tofrom: highest, next, tickets, halves) private(ticket)
    do i = 1, 200
      !$omp atomic
      counts(1 + mod(i, 4)) = counts(1 + mod(i, 4)) + i
      !$omp atomic update
      highest = max(highest, mod(37*i, 101))
      !$omp atomic
      halves = 0.5 + halves
      !$omp atomic capture
      next = next + 1
      ticket = next
      !$omp end atomic
      !$omp critical
      tickets = tickets + ticket
      !$omp end critical
    end do
    print *, 'atomics', counts, highest, next, tickets, halves
  end subroutine atomics

  ! A workshare reduction, and a loop variable that is mapped.
  subroutine one_team()
    integer :: i, k, values(40), total

    total = 1
    !$omp target defaultmap(tofrom: scalar)
    !$omp parallel do
    do i = 1, 40
      values(i) = 3*i
    end do
    !$omp parallel workshare reduction(+: total)
    total = total + sum(values)
    !$omp end parallel workshare
    do k = 1, 5
      values(k) = 0
    end do
    !$omp end target
    print *, 'one team', total, k, sum(values)
  end subroutine one_team

end program regions
