module procedures
  type shape
  contains
    procedure :: sides
    procedure :: scaled
    generic :: scale => scaled, sides
  end type
  type, extends(shape) :: square
  end type
  interface twice
    module procedure one
  end interface
  interface
    module subroutine separate
    end subroutine
    subroutine in_c(text) bind(c)
      character(*) :: text
    end subroutine
    subroutine mismatched(i)
    end subroutine
  end interface
contains
  integer function sides(this)
    class(shape) :: this
    sides = 0
  end function
  integer function scaled(this, by)
    class(shape) :: this
    integer :: by
    scaled = by
  end function
  subroutine one(i)
    integer :: i
  end subroutine
end module

subroutine mismatched(i, j)
end

subroutine s(a, n, x, any_shape, box, callback)
  use procedures
  integer :: a(n)
  class(shape) :: any_shape
  type(square) :: box
  external :: callback
  !$omp target
  call one(x)
  call one(a)
  call one(n, n)
  call one()
  call one(1:2)
  call one(one)
  n = one(n)
  call twice(x)
  call elsewhere
  call separate
  call mismatched(n)
  call in_c('text')
  call callback
  call one(box)
  n = any_shape%sides()
  n = box%shape%sides()
  n = box%scale(x)
  box%shape = box%shape
  !$omp end target
end
