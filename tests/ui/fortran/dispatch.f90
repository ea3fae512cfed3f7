module shapes
  type shape
    integer :: k
  contains
    procedure :: show
  end type
  type, extends(shape) :: logged
  contains
    procedure :: show => ask
  end type
  type holder
    class(shape), allocatable :: own
    class(shape), pointer :: other
  end type
  procedure(show), pointer :: shared
  !$omp declare target(shared)
  interface either
    module procedure with_real, with_integer
  end interface
contains
  subroutine show(self)
    class(shape) :: self
  end subroutine
  subroutine ask(self)
    class(logged) :: self
    read *, self%k
  end subroutine
  subroutine fresh(self)
    type(shape), intent(out) :: self
  end subroutine
  subroutine anything(it)
    class(*) :: it
  end subroutine
  function found(h)
    type(holder) :: h
    class(shape), pointer :: found
    found => h%other
  end function
  integer function next(counter)
    integer :: counter
    counter = counter + 1
    next = counter
  end function
  subroutine with_real(f)
    real, external :: f
  end subroutine
  subroutine with_integer(f)
    integer, external :: f
  end subroutine
end module

subroutine left_out(it)
  use shapes
  class(shape) :: it
  !$omp target
  call it%show()
  !$omp end target
end

subroutine refused(all, stated, maybe)
  use shapes
  class(shape), target :: all(:), stated(3)
  procedure(), pointer, optional :: maybe
  intrinsic :: sin
  type(holder) :: h(2)
  type(logged) :: whole
  class(shape), pointer :: p
  !$omp target
  k = sum(all%k)
  k = stated(1)%k
  h(1)%other => all(1)
  p => found(h(1))
  call h(next(k))%own%show()
  call fresh(whole%shape)
  call anything(all(1))
  call either(next)
  call with_real(sin)
  call maybe()
  shared => show
  k = next(show)
  !$omp end target
end
