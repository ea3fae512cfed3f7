! Derived types in device code, with the host compiler's layout.
module shapes
  implicit none
  type :: point
    real(8) :: x = 1, y = -1
    integer(1) :: tag = 3
  end type
  type :: path
    character(3) :: name = 'p'
    type(point) :: corners(0:2)
    integer :: counts(2, 2) = 5
    logical :: closed = .false.
  end type
  type :: tile
    integer :: id
    real(8), allocatable :: field(:, :)
    integer, pointer :: marks(:) => null()
  end type
  type(point), parameter :: unit_x = point(1, 0, 9)
contains
  elemental type(point) function shifted(p, by)
    !$omp declare target
    type(point), intent(in) :: p, by
    shifted%x = p%x + by%x
    shifted%tag = p%tag + by%tag
  end function

  elemental integer function count_at(p, i)
    !$omp declare target
    type(path), intent(in) :: p
    integer, intent(in) :: i
    count_at = p%counts(i, 2)
  end function

  subroutine reset(p)
    !$omp declare target
    type(point), intent(out) :: p
  end subroutine

  subroutine double(values)
    !$omp declare target
    real(8), intent(inout) :: values(:)
    values = 2 * values
  end subroutine
end module

program derived_types
  use shapes
  implicit none
  type(path) :: paths(3)
  type(tile) :: grid
  integer, target :: marks(6)
  integer :: i, j

  marks = [(i * i, i=1, 6)]
  grid%id = 4
  allocate (grid%field(-1:2, 0:1))
  grid%field = 0.5d0
  grid%marks(2:) => marks

  !$omp target teams distribute parallel do map(tofrom: paths)
  do i = 1, 3
    block
      type(path) :: fresh
      fresh%corners(1) = point(i, 2 * i, 1)
      fresh%corners = shifted(fresh%corners(2:0:-1), unit_x)
      call reset(fresh%corners(0))
      call double(fresh%corners%x)
      fresh%counts(:, 2) = [i, len_trim(fresh%name)]
      fresh%counts(:, 2) = count_at(fresh, [2, 1])
      paths(i) = path('n' // achar(48 + i), fresh%corners, transpose(fresh%counts), i == 2)
    end block
  end do

  !$omp target map(tofrom: paths)
  paths%counts(1, 1) = paths(3:1:-1)%counts(2, 1) + 10
  associate (last => paths(3)%corners, sum_x => sum(paths%corners(1)%x))
    last%y = last(2:0:-1)%x + sum_x
  end associate
  where (paths%closed) paths%name = 'yes'
  !$omp end target

  !$omp target enter data map(to: grid)
  !$omp target enter data map(to: grid%field, grid%marks)
  !$omp target teams distribute parallel do
  do j = 0, 1
    grid%field(:, j) = grid%field(:, j) + grid%marks(2 + j:5 + j) * grid%id
    if (allocated(grid%field)) grid%field(lbound(grid%field, 1), j) = size(grid%marks) + j
  end do
  !$omp target update from(grid%field)
  !$omp target exit data map(release: grid%field, grid%marks)
  !$omp target exit data map(release: grid)

  do i = 1, 3
    print '(a, 3(2f6.1, i3), 4i3, l2)', paths(i)
  end do
  print '(8f7.1)', grid%field
end program
