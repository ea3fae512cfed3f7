! Dummy procedures and procedure pointers, whose targets are settled at the link.
module laws
  implicit none
  private
  public :: law, linear, square, current, material, integrate, use_hidden, apply, stiffen, offset

  abstract interface
    pure real(8) function law(x)
      real(8), intent(in) :: x
    end function
  end interface
  type material
    real(8) :: stiffness = 2
    procedure(law), pointer, nopass :: curve => null()
    procedure(stiffen), pointer :: change => null()
  end type
  procedure(law), pointer :: current => null()
  real(8) :: offset = 0
contains
  pure real(8) function linear(x)
    real(8), intent(in) :: x
    linear = 2*x + offset
  end function
  pure real(8) function square(y)
    real(8), intent(in) :: y
    square = y*y
  end function
  pure real(8) function hidden(x)
    real(8), intent(in) :: x
    hidden = -x
  end function
  subroutine use_hidden()
    current => hidden
  end subroutine
  subroutine stiffen(self, by)
    class(material), intent(inout) :: self
    real(8), intent(in) :: by
    self%stiffness = self%stiffness*by
  end subroutine
  pure real(8) function apply(f, x, g)
    procedure(law) :: f
    procedure(law), optional :: g
    real(8), intent(in) :: x
    apply = f(x=x)
    if (present(g)) apply = g(apply)
  end function
  real(8) function integrate(f, n, g)
    interface
      pure real(8) function f(x)
        real(8), intent(in) :: x
      end function
    end interface
    procedure(law), optional :: g
    integer, intent(in) :: n
    integer :: i
    integrate = 0
    !$omp target teams distribute parallel do default(private) shared(n) reduction(+: integrate)
    do i = 1, n
      integrate = integrate + apply(f, real(i, 8), g)
    end do
  end function
end module

subroutine fill(a, n, step)
  integer :: n, a(n), i
  !$omp target teams distribute parallel do
  do i = 1, n
    call step(a(i), i)
  end do
end subroutine

subroutine add(total, i)
  integer :: total, i
  total = total + i
end subroutine

subroutine set(total, i)
  integer, intent(out) :: total
  integer, intent(in) :: i
  total = i*i
end subroutine

program main
  use laws
  implicit none
  external :: add, set
  type(material) :: m(3)
  procedure(law), pointer :: p
  real(8) :: r(3)
  integer :: a(4), i

  offset = 1
  print '(f8.1)', integrate(linear, 4), integrate(square, 4), integrate(cube, 4, linear)

  a = 1
  call fill(a, 4, set)
  call fill(a, 4, add)
  print '(4i4)', a

  do i = 1, 3
    if (i == 2) current => square
    if (i == 3) call use_hidden()
    !$omp target map(from: r(i:i))
    r(i) = 0
    if (associated(current)) r(i) = current(3d0)
    if (associated(current, square)) r(i) = r(i) + 100
    !$omp end target
  end do
  print '(3f8.1)', r

  m(1)%curve => linear
  m(2)%curve => square
  m(2)%change => stiffen
  nullify (p)
  !$omp target teams distribute parallel do map(from: r) private(p)
  do i = 1, 3
    if (associated(m(i)%change)) call m(i)%change(5d0)
    p => m(i)%curve
    if (.not. associated(p)) p => cube
    r(i) = p(m(i)%stiffness) + apply(square, 2d0, linear)
  end do
  print '(3f8.1)', r, m%stiffness, m(2)%curve(4d0)
contains
  pure real(8) function cube(x)
    real(8), intent(in) :: x
    cube = x**3
  end function
end program
