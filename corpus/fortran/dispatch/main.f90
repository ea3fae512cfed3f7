! Bindings and `select type` whose targets are settled at the link.
module shapes
  implicit none
  private
  public :: shape, square, disc, ring, polygon, holder, hidden_square, measure

  type, abstract :: shape
    integer :: tag = 0
  contains
    procedure(area_of), deferred :: area
    procedure :: twice, corners
    procedure, nopass :: sides
    procedure, pass(self) :: times
    generic :: operator(*) => times
  end type
  abstract interface
    pure real(8) function area_of(self)
      import
      class(shape), intent(in) :: self
    end function
  end interface

  type, extends(shape) :: square
    real(8) :: side = 1
  contains
    procedure :: area => square_area
    procedure, nopass :: sides => four
  end type
  type, extends(shape) :: disc
    real(8) :: radius = 1
  contains
    procedure :: area => disc_area
  end type
  type, extends(disc) :: ring
    real(8) :: hole = 0
  contains
    procedure :: area => ring_area
  end type
  ! Only the extension has an allocatable component.
  type, extends(shape) :: polygon
    real(8), allocatable :: parts(:)
  contains
    procedure :: area => polygon_area, corners => polygon_corners
  end type
  type, extends(square) :: secret
  end type

  type holder
    integer :: before = 7
    class(shape), allocatable :: it
    class(shape), pointer :: other => null()
  end type
contains
  pure real(8) function square_area(self)
    class(square), intent(in) :: self
    square_area = self%side**2
  end function
  pure real(8) function disc_area(self)
    class(disc), intent(in) :: self
    disc_area = 3*self%radius**2
  end function
  pure real(8) function ring_area(self)
    class(ring), intent(in) :: self
    ring_area = self%disc%area() - self%hole
  end function
  pure real(8) function polygon_area(self)
    class(polygon), intent(in) :: self
    polygon_area = sum(self%parts)
  end function
  pure real(8) function twice(self)
    class(shape), intent(in) :: self
    twice = 2*self%area()
  end function
  pure real(8) function times(factor, self)
    real(8), intent(in) :: factor
    class(shape), intent(in) :: self
    times = factor*self%area()
  end function
  pure integer function sides()
    sides = 0
  end function
  pure integer function four()
    four = 4
  end function
  pure function corners(self, n) result(c)
    class(shape), intent(in) :: self
    integer, intent(in) :: n
    real(8) :: c(n)
    c = self%tag
  end function
  pure function polygon_corners(self, n) result(c)
    class(polygon), intent(in) :: self
    integer, intent(in) :: n
    real(8) :: c(n)
    c = self%parts(:n)
  end function
  subroutine hidden_square(it)
    class(shape), allocatable, intent(out) :: it
    allocate (it, source=secret(tag=5, side=5))
  end subroutine
  subroutine measure(self, r)
    class(shape), intent(in) :: self
    real(8), intent(out) :: r(:)
    integer :: i
    !$omp target teams distribute parallel do map(from: r) defaultmap(alloc: scalar) &
    !$omp default(private) shared(r, self)
    do i = 1, size(r)
      r(i) = i*self%twice()
    end do
  end subroutine
end module

program main
  use shapes
  implicit none
  type, extends(disc) :: local_disc
    integer :: extra = 9
  end type
  integer, parameter :: n = 6
  type(holder), target :: h(n)
  type(ring), target :: outside
  class(shape), pointer :: p
  real(8) :: r(n), s(n), total
  integer :: i, k(n)
  logical :: same(n), child(n)

  allocate (h(1)%it, source=square(1, 2))
  allocate (h(2)%it, source=disc(2, 2))
  allocate (h(3)%it, source=ring(3, 2, 1))
  allocate (h(4)%it, source=polygon(4, [1d0, 2d0, 4d0]))
  call hidden_square(h(5)%it)
  allocate (h(6)%it, source=local_disc(6, 3))

  total = 0
  !$omp target teams distribute parallel do map(from: r, s, k) reduction(+: total)
  do i = 1, n
    r(i) = h(i)%it%twice()
    s(i) = sum(h(i)%it%corners(2))
    k(i) = h(i)%it%sides()
    total = total + 0.5d0*h(i)%it
  end do
  print '(6f7.1)', r, s, total
  print '(6i3)', k

  do i = 1, n
    call measure(h(i)%it, r(:2))
    print '(2f7.1)', r(:2)
  end do

  !$omp target enter data map(to: h)
  !$omp target teams distribute parallel do map(from: k, same, child)
  do i = 1, n
    select type (it => h(i)%it)
    type is (square)
      it%side = 3
      k(i) = 1
    class is (disc)
      it%radius = it%area()
      k(i) = 2
    type is (local_disc)
      k(i) = it%extra
    type is (polygon)
      it%parts(2) = 20
      k(i) = 4
    class default
      k(i) = -it%tag
    end select
    same(i) = same_type_as(h(i)%it, h(2)%it)
    child(i) = extends_type_of(h(i)%it, h(2)%it)
  end do
  !$omp target exit data map(from: h)
  print '(6i3)', k
  print '(6l3)', same, child
  print '(6f7.1)', (h(i)%it%area(), i = 1, n)

  outside = ring(9, 10, 1)
  h(2)%other => outside
  nullify (p)
  !$omp target teams distribute parallel do private(p) map(to: outside) map(from: r)
  do i = 1, n
    p => h(i)%it
    if (associated(h(i)%other)) p => h(i)%other
    if (i == 3) p => outside
    associate (q => p)
      r(i) = q%area()
    end associate
  end do
  print '(6f7.1)', r
  print '(i3)', width(1), width(2d0), width(outside)
contains
  integer function width(any)
    class(*), intent(in) :: any
    select type (any)
    type is (integer)
      width = kind_code(any)
    type is (real(8))
      !$omp target map(from: width)
      width = kind_code(any)
      !$omp end target
    class default
      !$omp target map(from: width)
      width = kind_code(outside) + kind_code('text')
      !$omp end target
    end select
  end function
  pure integer function kind_code(any)
    class(*), intent(in) :: any
    select type (any)
    type is (integer)
      kind_code = any
    type is (real(8))
      kind_code = int(any)*10
    type is (character(*))
      kind_code = len(any)
    class is (disc)
      kind_code = any%tag
    class default
      kind_code = -1
    end select
  end function
end program
