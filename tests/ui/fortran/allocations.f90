! What device code cannot allocate, and what it allocates on the heap.
module things
  implicit none
  type plain
    real, allocatable :: v(:)
  end type
  type named
    character(:), allocatable :: name
  end type
  type view
    real, pointer :: v(:)
  contains
    final :: drop
  end type
  type, extends(view) :: wider
  end type
contains
  subroutine drop(this)
    type(view) :: this
  end subroutine
  subroutine make(a)
    real, allocatable :: a(:)
    allocate(a(3))
  end subroutine
  type(view) function viewed()
  end function
  subroutine inherits()
    type(wider) :: one
    one%v => null()
  end subroutine
end module

subroutine mapped(a, one, other, v)
  use things
  real, allocatable :: a(:)
  real, pointer :: p(:)
  type(named) :: one, other
  type(view) :: v
  !$omp target
  deallocate(a)
  allocate(a(2))
  !$omp end target
  !$omp target
  call make(a)
  !$omp end target
  !$omp target
  one = other
  !$omp end target
  !$omp target private(p)
  allocate(p(3))
  v%v => p
  !$omp end target
end subroutine

subroutine own(any)
  use things
  class(plain), allocatable :: any
  type(plain) :: all(4)
  !$omp target
  allocate(any)
  call drop(viewed())
  call inherits()
  !$omp end target
  !$omp target private(all)
  forall (i = 1:3) all(i) = all(4)
  !$omp end target
end subroutine

subroutine slow(counts, all, r, n)
  use things
  integer :: n, counts(n)
  type(plain) :: all(n), one
  real :: r(n)
  real, allocatable :: w(:), grown(:)
  !$omp target teams loop private(w, grown, one)
  do i = 1, n
    allocate(w(counts(i)), source=1.)
    grown = w
    do j = 1, 3
      grown = [grown, 1.]
    end do
    one = all(i)
    r(i) = grown(1) + one%v(1)
    deallocate(w)
  end do
end subroutine
