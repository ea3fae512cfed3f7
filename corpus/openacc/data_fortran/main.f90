! The data environment of OpenACC, by what the host and the device see of each other.
module shapes
  implicit none
  type field
    real, allocatable :: u(:), unused(:)
    real, pointer :: p(:) => null()
  end type
  type table
    real :: factor, values(8)
  end type
  type mesh
    integer :: n = 0
    type(field), allocatable :: tiles(:)
  contains
    procedure :: send
  end type
contains
  subroutine check(name, holds)
    character(*), intent(in) :: name
    logical, intent(in) :: holds
    print '(a, l2)', name, holds
    if (.not. holds) error stop 1
  end subroutine

  subroutine send(this)
    class(mesh), intent(inout) :: this
    !$acc enter data create(this) async(1)
    !$acc enter data copyin(this%tiles) async(1)
    !$acc enter data copyin(this%tiles(2)%u) async(1)
    !$acc update device(this) async(1)
  end subroutine

  subroutine add(n, a, b, factor, never)
    integer, intent(in) :: n
    real :: a(*)
    real, optional :: b(n), factor
    real, allocatable :: never(:)
    integer :: i
    !$acc parallel loop present(a) copyin(b) copy(never)
    do i = 1, n
      if (present(b)) a(i) = a(i) + b(i)
      if (present(factor)) a(i) = a(i) * factor
      if (allocated(never)) a(i) = never(i)
    end do
  end subroutine
end module

program main
  use, intrinsic :: iso_c_binding
  use openacc
  use shapes
  implicit none
  integer, parameter :: n = 8
  real, target :: a(n), m(4, 4)
  real :: b(n), s, t
  real, allocatable :: never(:), empty(:)
  type(mesh) :: g
  type(table) :: r
  type(field), target :: f
  type(c_ptr) :: seen
  logical :: on_device
  integer :: i, pass

  allocate (empty(0))
  s = 1
  t = 1
  !$acc data copyin(s) copyout(zero: a) no_create(b) present(empty)
  s = 2
  t = 2
  !$acc parallel loop default(present)
  do i = 1, n - 1
    a(i) = s + 10 * t
    if (t < 0) a(i) = b(i)
  end do
  !$acc end data
  call check('only a scalar in no clause is firstprivate', all(a(:n - 1) == 21) .and. a(n) == 0)

  !$acc enter data copyin(t)
  t = 3
  !$acc kernels
  s = t
  !$acc end kernels
  !$acc exit data delete(t)
  call check('kernels copies scalars', s == 2)

  a = 1
  b = 2
  !$acc data copyin(a) copyout(a)
  call add(n, a, never=never)
  call add(n, a, b, 2.0, never)
  !$acc end data
  call check('absent items are skipped', all(a == 6))

  m = 1
  !$acc enter data copyin(m)
  !$acc enter data create(m)
  m = 2
  !$acc update device(m(2, :)) host(b) if_present
  !$acc exit data copyout(m) finalize
  call check('a row is updated', all(m(2, :) == 2) .and. sum(m) == 20 .and. .not. acc_is_present(m))

  !$acc data copy(m(:, 1))
  !$acc data copy(m(:, 3))
  !$acc kernels
  m(:, 3) = 9
  !$acc end kernels
  !$acc end data
  !$acc end data
  call check('the nearest region says which section', all(m(:, 3) == 9))

  r%factor = 3
  !$acc parallel loop copyout(r%values)
  do i = 1, n
    r%values(i) = r%factor * i
  end do
  call check('the other members come too', r%values(n) == 24)

  allocate (g%tiles(2))
  allocate (g%tiles(2)%u(0:n), g%tiles(2)%unused(n), source=1.0)
  g%n = n
  call g%send()
  do pass = 1, 2
    !$acc parallel loop present(g) async(1)
    do i = 0, g%n
      g%tiles(2)%u(i) = g%tiles(2)%u(i) + i
      if (allocated(g%tiles(1)%u)) g%tiles(2)%u(i) = g%tiles(2)%unused(1)
    end do
  end do
  !$acc update self(g) wait(1)
  call check('a record is shallow', &
    all(g%tiles(2)%u == 1) .and. .not. acc_is_present(g%tiles(2)%unused))
  !$acc exit data copyout(g%tiles(2)%u)
  !$acc exit data copyout(g%tiles, g)
  call check('its components are attached', g%tiles(2)%u(n) == 1 + 2 * n)

  allocate (f%u(n), source=1.0)
  f%p => a
  !$acc enter data copyin(f%u, a)
  f%u = 0
  do pass = 1, 2
    !$acc parallel loop default(present)
    do i = 1, n
      f%p(i) = f%p(i) + f%u(i)
    end do
    !$acc enter data copyin(f) if(pass == 1)
  end do
  !$acc host_data use_device(f%u)
  seen = c_loc(f%u)
  !$acc end host_data
  call check('a component has a device address', &
    c_associated(seen) .and. .not. c_associated(seen, c_loc(f%u)) .and. all(f%u == 0))
  !$acc exit data delete(f%u, f) copyout(a)
  call check('an owner may come last, or never', all(a == 8))

  do pass = 1, 2
    s = 1
    t = 5
    b = 0
    !$acc parallel loop firstprivate(b) private(t) reduction(+: s) self(pass == 1) copyout(on_device)
    do i = 1, n
      t = i
      b(i) = t
      s = s + b(i)
      if (i == 1) on_device = acc_on_device(acc_device_not_host)
    end do
    call check('the host makes the same copies', &
      s == 37 .and. t == 5 .and. all(b == 0) .and. (on_device .eqv. pass == 2))
  end do
end program
