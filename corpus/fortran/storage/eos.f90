module eos
  implicit none
  private
  public :: setup, pressure, grow, own
  type tab
    real(8), allocatable :: v(:)
    integer :: n = 2
  contains
    procedure :: at
  end type
  real(8) :: gam = 0, fixed(0:2, 2) = 1, scratch
  real(8), allocatable :: coef(:), never(:), one
  real(8), pointer :: p(:) => null()
  real(8), target :: store(5) = [1, 2, 3, 4, 5]
  type(tab) :: t, ts(2)
  character(4) :: mode = 'ab', modes(2) = ['x', 'y']
  logical :: on = .true.
contains
  pure real(8) function at(this, i)
    class(tab), intent(in) :: this
    integer, intent(in) :: i
    at = this%v(i)
  end function
  subroutine setup(g)
    real(8) :: g
    gam = g
    fixed(2, 2) = g
    coef = [g, g]
    one = g
    t%v = [g, 2*g]
    ts(2)%v = [g, 3*g]
    p(3:) => store(2:4)
  end subroutine
  subroutine grow
    deallocate (coef)
    allocate (coef(-1:4))
    coef = 7
    mode = 'cd'
  end subroutine
  real(8) function pressure(e)
    real(8), intent(in) :: e
    scratch = gam*e
    pressure = scratch + fixed(2, 2) + coef(lbound(coef, 1)) + size(coef) + t%at(t%n) + ts(2)%v(2) + p(4) + one
    if (allocated(never)) pressure = -1
    if (mode == 'cd' .and. on .and. modes(2) == 'y') pressure = pressure + 1000
  end function
  subroutine own(a)
    real(8) :: a(4), gam
    integer :: i
    gam = 2
    !$omp target teams loop
    do i = 1, 4
      a(i) = gam + pressure(1d0*i)
    end do
  end subroutine
end module
