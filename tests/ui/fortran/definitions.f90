subroutine unreadable(a)
  integer :: a(1)
  type t
    integer :: i
    print *, i
  end type
  enum, bind(c)
    enumerator :: = 1
    enumerator :: later
  end enum
  type(t) :: x
  !$omp target
  a = x%i
  !$omp end target
  !$omp target
  a = later
  !$omp end target
end

module finals
  type resource
    integer :: handle
  contains
    final :: release
  end type
contains
  subroutine release(r)
    type(resource) :: r
  end subroutine
  subroutine s(r, q, a)
    use omp_lib
    type(resource) :: r, q
    integer :: a(1)
    !$omp target
    r = q
    !$omp end target
    !$omp target
    a = omp_lib
    !$omp end target
  end subroutine
end module
