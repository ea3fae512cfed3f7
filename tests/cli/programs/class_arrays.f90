! Polymorphic arrays, as variables, arguments and components.
module cells
  implicit none
  type cell
    integer :: id = 0
  contains
    procedure :: value, report
  end type
  type, extends(cell) :: wet
    real(8) :: depth = 2
    integer(1) :: flag = 1
  contains
    procedure :: value => wet_value, report => wet_report
  end type
  type, extends(wet) :: deep
    real(8), allocatable :: layers(:)
  contains
    procedure :: value => deep_value
  end type
  type grid
    class(cell), allocatable :: all(:, :)
    class(cell), pointer :: row(:) => null()
  end type
contains
  elemental real(8) function value(self)
    class(cell), intent(in) :: self
    value = self%id
  end function
  elemental real(8) function wet_value(self)
    class(wet), intent(in) :: self
    wet_value = self%id*self%depth
  end function
  elemental real(8) function deep_value(self)
    class(deep), intent(in) :: self
    deep_value = self%wet%value() + sum(self%layers)
  end function
  subroutine report(self)
    class(cell), intent(inout) :: self
    self%id = self%id + 1
  end subroutine
  subroutine wet_report(self)
    class(wet), intent(inout) :: self
    open (9, file='log')
    close (9)
  end subroutine
  pure real(8) function total(some)
    class(cell), intent(in) :: some(0:)
    integer :: i
    total = 0
    do i = 0, ubound(some, 1)
      total = total + some(i)%value()
    end do
    select type (some)
    type is (wet)
      total = total + 1000*sum(some%depth)
    class is (wet)
      total = total + 100*some(1)%depth
    end select
  end function
  subroutine values(some, r)
    class(cell), intent(inout) :: some(:)
    real(8) :: r(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(some)
      r(i) = some(i)%value()
      some(i)%id = -i
    end do
  end subroutine
end module
program main
  use cells
  implicit none
  class(cell), allocatable, target :: a(:)
  type(grid) :: g
  type(cell) :: plain(3)
  real(8) :: r(4), t
  integer :: i, j
  allocate (wet :: a(2:5))
  a%id = [1, 2, 3, 4]
  call values(a, r)
  print '(4f8.1,4i3)', r, a%id
  !$omp target map(from: t)
  t = total(a) + lbound(a, 1)
  !$omp end target
  print '(f8.1)', t
  allocate (deep :: g%all(2, 0:1))
  select type (all => g%all)
  type is (deep)
    do j = 0, 1
      do i = 1, 2
        all(i, j)%id = i + 10*j
        all(i, j)%layers = [real(8) :: i, j]
      end do
    end do
  end select
  g%row => a
  !$omp target teams distribute parallel do collapse(2) map(to: a)
  do j = 0, 1
    do i = 1, size(g%all, 1)
      r(i + 2*j) = g%all(i, j)%value() + g%row(i + 2)%value() + total(g%row)
    end do
  end do
  print '(4f8.1)', r
  deallocate (a)
  allocate (cell :: a(3))
  !$omp target teams distribute parallel do
  do i = 1, 3
    call a(i)%report()
  end do
  print '(3i3)', a%id
end program
