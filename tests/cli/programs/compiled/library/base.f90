! Compiled before rex runs, which then has only its module file.
module base
  use iso_c_binding, only: c_ptr, c_null_ptr, c_loc
  implicit none
  private
  public :: c_loc, red, green, operator(+)
  integer, parameter, public :: wide = kind(1d0), short = selected_int_kind(4)
  type :: hidden
    integer(2) :: h = 3
  end type
  type, public :: parent
    integer :: a = 1
    type(hidden), private :: inside = hidden()
  end type
  type, public, extends(parent) :: handle
    real(8) :: v(0:1) = [1d0, -2.5d0]
    character(3) :: s = "a'b"
    character(:), allocatable :: text
    real, pointer, contiguous :: p(:, :) => null()
    class(parent), allocatable :: one
    class(*), pointer :: any(:) => null()
    procedure(), pointer, nopass :: f => null()
    type(c_ptr) :: address = c_null_ptr
    integer(1) :: last = 9
  end type
  type, public, extends(parent) :: point
    complex :: z
    logical :: flags(2)
  end type
  interface point
    module procedure make
  end interface
  interface operator(+)
    module procedure add
  end interface
  integer, parameter, public :: table(2, 0:1) = reshape([1, 2, 3, -4], [2, 2]), same(3) = 7
  real(8), parameter, public :: infinity = transfer(9218868437227405312_8, 1d0), minus_zero = -0d0
  real(8), parameter, public :: small = tiny(1d0) / 8
  real, parameter, public :: tenth = 0.1, largest = huge(1.0)
  real(10), parameter, public :: third = 1 / 3.0_10
  character(*), parameter, public :: marks = 'x\"' // achar(10) // char(200), names(2) = ['ab', 'cd']
  type(point), parameter, public :: origin = point(a=2, z=(1, -2), flags=[.true., .false.])
  integer, public :: counts(5) = 4
  enum, bind(c)
    enumerator :: red = 4, green
  end enum
contains
  type(point) function make(x)
    real, intent(in) :: x
    make%z = x
  end function

  type(point) function add(x, y)
    type(point), intent(in) :: x, y
    add%z = x%z + y%z
  end function
end module
