! Names that reach device code through modules, hosts, constructs and bindings.
program names
  use precision, only: rk => wp
  use materials, only: material, alloy, water, table, calls, pressure, energy => heat, &
                       operator(.mix.), smooth
  implicit none
  integer, parameter :: n = 6
  type :: grid
    real(rk), allocatable :: field(:, :)
  end type grid
  type(grid) :: g
  type(alloy) :: bronze
  class(material), allocatable :: unknown
  real(rk) :: r(n), offset
  integer :: i

  allocate (table(-1:n), source=[(0.5_rk * i, i = -1, n)])
  !$omp target enter data map(to: table)
  !$omp target teams distribute parallel do map(from: r)
  do i = 1, n
    r(i) = pressure(i - 2)
  end do
  !$omp target update from(calls)
  print '(a, 6f9.3, i3)', 'module variables', r, calls

  bronze = alloy(density=8, share=0.5_rk)
  allocate (unknown, source=bronze)
  !$omp target map(tofrom: r)
  r(1) = bronze%weight(2.0_rk)
  r(2) = water%weight(volume=0.5_rk)
  r(3) = energy(offset=1.0_rk, t=r(1)) + energy(r(1:2))
  block
    type(material) :: air, both
    both = air .mix. water
    r(4:5) = [both%density, real(both%phase, rk)]
  end block
  r(6) = smooth(r(5:1:-1), 9)
  !$omp end target
  print '(a, 6f10.3)', 'generics and bindings', r

  select type (unknown)
  type is (alloy)
    !$omp target map(tofrom: r)
    r(1) = unknown%mass(3.0_rk)
    !$omp end target
  end select
  print '(a, f9.3)', 'select type', r(1)

  allocate (g%field(0:n - 1, 3), source=1.0_rk)
  offset = 100
  associate (f => g%field, middle => r(2:4))
    !$omp target teams distribute parallel do map(tofrom: f)
    do i = 0, n - 1
      f(i, 2) = shifted(middle(1 + mod(i, 3))) + factorial(i)
    end do
  end associate
  print '(a, 6f10.3)', 'host association', g%field(:, 2)

contains

  real(rk) function shifted(x)
    real(rk), intent(in) :: x
    shifted = x + offset
  end function shifted

  recursive function factorial(k) result(f)
    integer, intent(in) :: k
    real(rk) :: f
    f = offset / 100
    if (k > 1) f = k * factorial(k - 1)
  end function factorial

end program names
