! Allocatable and pointer components, objects with bound procedures, and mappers.
module cases
  implicit none
  integer :: failures = 0

  type tile
    real(8), allocatable :: field(:, :), unused(:)
  end type

  type grid
    integer :: count
    type(tile), allocatable :: tiles(:)
  contains
    procedure :: scale
  end type

  type window
    integer, pointer :: row(:) => null(), other(:) => null()
  end type

  type view
    integer :: length
    integer, pointer :: data(:)
  end type
  !$omp declare mapper(view :: v) map(v, v%data(1:v%length))

contains

  subroutine check(name, holds)
    character(*), intent(in) :: name
    logical, intent(in) :: holds
    print '(3a)', name, ': ', trim(merge('ok   ', 'WRONG', holds))
    if (.not. holds) failures = failures + 1
  end subroutine

  subroutine scale(this)
    class(grid), intent(inout) :: this
    integer :: t, j
    !$omp target teams distribute parallel do collapse(2)
    do t = 1, this%count
      do j = 0, 1
        this%tiles(t)%field(:, j) = 2 * this%tiles(t)%field(:, j)
      end do
    end do
  end subroutine

  logical function holds(g, value)
    type(grid), intent(in) :: g
    integer, intent(in) :: value
    holds = all(nint(g%tiles(1)%field) == value) .and. all(nint(g%tiles(2)%field) == 10 * value)
  end function

  subroutine components()
    type(grid) :: g
    type(tile) :: t
    g%count = 2
    allocate (g%tiles(2))
    allocate (g%tiles(1)%field(3, 0:1), source=1d0)
    allocate (g%tiles(2)%field(2, 0:1), source=10d0)
    call g%scale()
    call check('an implicit map follows components', holds(g, 2))

    !$omp target enter data map(to: g)
    call g%scale()
    call check('they stay on the device', holds(g, 2))
    !$omp target update from(g%tiles(2)%field)
    call check('one can be updated', nint(g%tiles(2)%field(1, 1)) == 40)
    !$omp target exit data map(from: g)
    call check('they come back with their owner', holds(g, 4) .and. .not. allocated(g%tiles(1)%unused))

    allocate (t%field(2, 2), source=1d0)
    allocate (t%unused(2), source=0d0)
    !$omp target map(to: t%field) map(from: t%unused)
    t%unused = t%field(:, 1) + 1
    t%field = 0
    !$omp end target
    call check('each has its own map type', all(nint(t%field) == 1) .and. all(nint(t%unused) == 2))
  end subroutine

  subroutine by_hand()
    type(tile) :: part
    allocate (part%field(1, 1), source=1d0)
    !$omp target enter data map(alloc: part)
    !$omp target enter data map(to: part%field)
    !$omp target update to(part)
    !$omp target
    part%field(1, 1) = part%field(1, 1) + 1
    !$omp end target
    !$omp target exit data map(from: part%field)
    !$omp target exit data map(delete: part)
    call check('a deep copy by hand', nint(part%field(1, 1)) == 2)
  end subroutine

  subroutine targets()
    integer, target :: table(2, 3)
    type(window) :: w
    table = 1
    w%row => table(2, 3:1:-1)
    !$omp target
    w%row(1) = w%row(3) + 4
    if (associated(w%other)) w%other(1) = 0
    !$omp end target
    call check('the target of a pointer component', table(2, 3) == 5 .and. sum(table) == 10)
  end subroutine

  subroutine mappers()
    integer, target :: x(2), y(3)
    type(view) :: views(2)
    integer :: i
    x = 1
    y = 2
    views = [view(2, x), view(3, y)]
    !$omp target teams distribute parallel do map(views)
    do i = 1, 2
      views(i)%data(views(i)%length) = 10 * i
    end do
    call check('a mapper over an array', x(2) == 10 .and. y(3) == 20 .and. associated(views(2)%data, y))
    call write_through(views(1), views(2))
    call check('a mapper of a constant', x(1) == 30 .and. y(1) == 40)
  end subroutine

  subroutine write_through(listed, unlisted)
    type(view), intent(in) :: listed, unlisted
    !$omp target map(listed)
    listed%data(1) = 30
    unlisted%data(1) = 40
    !$omp end target
  end subroutine

  subroutine default_values()
    type settings
      integer :: scale = 3
    end type
    type(settings) :: chosen
    integer :: i, values(40)
    chosen%scale = 7
    !$omp target private(chosen)
    !$omp parallel do
    do i = 1, 40
      values(i) = chosen%scale * i
    end do
    !$omp end target
    call check('a private copy has default values', values(40) == 120)
  end subroutine

end module

program structures
  use cases
  call components()
  call by_hand()
  call targets()
  call mappers()
  call default_values()
  if (failures > 0) error stop
end program
