! Components that a launch can pass as parameters, and the same ones where it cannot.
module grids
  implicit none
  integer, parameter :: n = 8
  type field
    real(8), allocatable :: v(:, :)
  end type
  type state
    type(field) :: pair(0:1, 2)
    type(field), allocatable :: tracers(:), extra
    real(8), allocatable :: unused(:)
    real(8), pointer :: p(:), q(:)
  contains
    procedure :: mix
  end type
contains
  subroutine mix(s, k)
    class(state) :: s
    integer :: k, i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = -1, 1
      do i = 3, n
        s%pair(1, 2)%v(i, j) = s%pair(1, 2)%v(i, j) + s%extra%v(i - 1, j + 1)
        if (allocated(s%unused)) s%unused(i) = 0
        if (s%extra%v(i, j) + k > 3) s%tracers(k - 1)%v(i, j) = s%tracers(k)%v(i, j) + i * j
      end do
    end do
  end subroutine

  subroutine twice(s)
    type(state) :: s
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, n
      s%p(i) = s%q(i) + 1
      s%p(i) = s%p(i) + s%q(i)
    end do
  end subroutine
end module

program components
  use grids
  implicit none
  type(state) :: s
  type(field) :: blocks(-1:1)
  real(8), target :: u(2 * n)
  integer :: i, k

  allocate (s%extra, s%tracers(2:3))
  allocate (s%extra%v(2:n, -1:2), s%pair(1, 2)%v(n, -1:1), s%tracers(2)%v(0:n, -1:1), source=1d0)
  allocate (s%tracers(3)%v(n, -5:1), source=2d0)
  nullify (s%p, s%q)
  call s%mix(3)
  call s%mix(2) ! There is no first tracer.
  print '(2f6.1)', sum(s%pair(1, 2)%v), s%tracers(2)%v(n, 1)

  u = 0
  !$omp target data map(u)
  s%p => u(:n)
  s%q => u(n + 1:)
  call twice(s)
  s%q => s%p
  call twice(s)
  s%p => u(2::2)
  s%q => s%p
  call twice(s)
  !$omp end target data
  print '(3f6.1)', u(1), u(2), u(2 * n)

  do k = -1, 1
    allocate (blocks(k)%v(n, k:k))
    !$omp target teams distribute parallel do
    do i = 1, n
      blocks(k)%v(i, k) = i + k
    end do
  end do
  print '(3f6.1)', (blocks(k)%v(n, k), k=-1, 1)
end program
