! Private copies whose allocation changes, for threads and for teams, beside mapped ones that stay.
module work
  implicit none
  type scratch
    integer :: uses = 1
    real(8), allocatable :: buffer(:), unused(:)
  end type
contains
  subroutine twice(to, from)
    real(8), allocatable, intent(inout) :: to(:)
    real(8), intent(in) :: from(:)
    if (.not. allocated(to)) allocate(to(1))
    to = 2*from
  end subroutine

  subroutine column(x, total)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: total
    real(8), allocatable :: w(:)
    integer :: i
    allocate(w(size(x)))
    !$omp parallel do
    do i = 1, size(x)
      w(i) = 3*x(i)
    end do
    total = sum(w)
  end subroutine

  real(8) function total_of(w)
    type(scratch), value :: w
    w%uses = 0
    total_of = sum(w%buffer) + w%uses
  end function

  subroutine check(is_right, number)
    logical, intent(in) :: is_right
    integer, intent(in) :: number
    if (is_right) return
    print *, 'wrong:', number
    error stop 1
  end subroutine
end module

program main
  use work
  implicit none
  integer, parameter :: n = 12
  real(8), allocatable :: row(:), seed(:), last(:), kept(:)
  real(8) :: x(n, n), r(n), sums(n)
  type(scratch) :: w, all(n)
  integer :: i, k

  x = reshape([(i, i = 1, n*n)], [n, n])
  sums = [(sum(x(:k, k)), k = 1, n)]

  !$omp target teams distribute parallel do private(row) map(from: r)
  do k = 1, n
    row = x(:k, k)
    r(k) = sum(row)
  end do
  call check(.not. (any(r /= sums)), 1)
  if (allocated(row)) deallocate(row)

  ! One for each team, whose threads share it.
  !$omp target teams distribute private(row) map(from: r)
  do k = 1, n
    allocate(row(0:k - 1))
    !$omp parallel do
    do i = 0, size(row) - 1
      row(i) = x(i + 1, k)
    end do
    r(k) = sum(row)
    deallocate(row)
  end do
  call check(.not. any(r /= sums), 2)

  !$omp target teams distribute map(from: r)
  do k = 1, n
    call column(x(:k, k), r(k))
  end do
  call check(.not. any(r /= 3*sums), 3)

  seed = [1, 2]
  allocate(last(2))
  !$omp target teams distribute parallel do firstprivate(seed) lastprivate(last) map(from: r)
  do k = 1, n
    seed = [seed(:2), x(:k, k)]
    last = seed(k + 1:)
    r(k) = sum(seed)
  end do
  call check(.not. (any(r /= sums + 3) .or. any(last /= x(n - 1:, n))) .and. size(seed) == 2, 4)

  !$omp target firstprivate(seed) map(from: r)
  seed = [seed, seed]
  r = sum(seed)
  !$omp end target
  call check(r(n) == 6 .and. size(seed) == 2, 5)

  w%buffer = [5, 6, 7]
  w%uses = 4
  !$omp target teams distribute parallel do firstprivate(w) map(from: r)
  do k = 1, n
    w%buffer = [w%buffer(:3), x(:k, k)]
    r(k) = sum(w%buffer) + w%uses + merge(100, 0, allocated(w%unused))
  end do
  call check(.not. any(r /= sums + 22) .and. size(w%buffer) == 3, 6)

  ! The same procedure for a private array and for a mapped one, and copies to and from the host's.
  do k = 1, n
    all(k)%buffer = x(:k, k)
  end do
  !$omp target teams distribute parallel do private(row, w) map(tofrom: all) map(from: r)
  do k = 1, n
    call twice(row, x(:k, k))
    call twice(all(k)%buffer, row)
    w = all(k)
    w%buffer = w%buffer + 1
    w%uses = k
    all(k) = w
    r(k) = sum(row)
  end do
  call check(.not. any(r /= 2*sums), 7)
  call check(.not. any([(sum(all(k)%buffer) - all(k)%uses, k = 1, n)] /= 4*sums), 8)

  !$omp target teams distribute map(from: r)
  do k = 1, n
    block
      type(scratch) :: own
      own = scratch(2, x(:k, k))
      !$omp parallel do private(kept)
      do i = 1, k
        kept = [own%buffer(i), own%buffer(i)]
        own%buffer(i) = sum(kept)
      end do
      r(k) = total_of(own)
      r(k) = r(k)/own%uses
    end block
  end do
  call check(.not. any(r /= sums), 9)

  ! It is in no clause, and no value passes through it.
  !$omp target teams distribute parallel do map(from: r)
  do k = 1, n
    allocate(kept(k))
    kept = x(:k, k)
    r(k) = 2*sum(kept)
    deallocate(kept)
  end do
  call check(.not. any(r /= 2*sums), 10)
  print '(a)', 'ok'
end program
