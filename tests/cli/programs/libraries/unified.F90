! A program for managed memory, which moves no data.
module state
  implicit none
  type :: grid
    real, allocatable :: cells(:)
    real, pointer :: view(:)
  end type
  real, allocatable :: table(:)
  !$acc declare create(table)
contains
  real function entry(i)
    !$acc routine seq
    integer, value :: i
    entry = table(i)
  end function
end module

program unified
  use state
  use openacc
  implicit none
  type(grid) :: g
  real, allocatable, target :: x(:)
  integer :: i
  allocate (g%cells(4), x(4), table(4))
  g%cells = 1
  g%view => x
  table = [10, 20, 30, 40]
  !$acc enter data copyin(x)
  x = 2
  !$acc parallel loop default(present)
  do i = 1, 4
    g%cells(i) = g%cells(i) + g%view(i) + entry(i)
  end do
  !$acc update self(g%cells)
  !$acc parallel loop present(x, g) async
  do i = 1, 4
    x(i) = 2*g%cells(i)
  end do
  !$acc wait
  print '(4f4.0, l2)', x, acc_is_present(x)
end program
