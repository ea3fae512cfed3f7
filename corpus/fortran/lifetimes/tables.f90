! A module that keeps its device data to itself.
module tables
  implicit none
  private
  public :: load, unload, lookup, bump, bump_all, shown, grid, flat, corner

  integer, allocatable :: table(:, :), bias
  integer, allocatable :: shown(:)
  !$omp declare target(table, bias, shown)

  ! Three names for one storage.
  integer :: flat(4), grid(2, 3), corner
  equivalence (flat, grid(1, 2)), (corner, flat(4))
  !$omp declare target(flat, grid, corner)

contains

  subroutine load(first, last)
    integer, intent(in) :: first, last
    integer :: i

    allocate (table(first:last, 2), shown(first:last))
    table = reshape([(10 * i, i = 1, size(table))], shape(table))
    shown = last
    bias = first
    !$omp target enter data map(to: table, bias, shown)
  end subroutine load

  subroutine unload()
    !$omp target exit data map(from: table) map(delete: bias, shown)
    print '(*(i6))', table
    deallocate (table, bias, shown)
  end subroutine unload

  integer function lookup(i)
    !$omp declare target
    integer, intent(in) :: i

    lookup = table(lbound(table, 1) + i, 2) + bias + size(table) + shown(ubound(shown, 1))
  end function lookup

  subroutine bump(i)
    !$omp declare target
    integer, intent(in) :: i

    table(lbound(table, 1) + i, 1) = -i
  end subroutine bump

  subroutine bump_all()
    integer :: i

    !$omp target teams distribute parallel do
    do i = 0, 1
      call bump(i)
      table(lbound(table, 1) + i, 2) = table(lbound(table, 1) + i, 1) + lookup(i)
    end do
  end subroutine bump_all

end module tables
