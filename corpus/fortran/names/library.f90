module precision
  use iso_fortran_env, only: wp => real64
  implicit none
  real(wp), parameter :: pi = 4 * atan(1.0_wp), weights(0:2) = [1, 2, 1] / 4.0_wp
end module precision

module materials
  use precision
  implicit none
  private
  public :: material, alloy, water, table, gravity, calls, pressure, heat, operator(.mix.), smooth

  type :: material
    real(wp) :: density = 1
    integer :: phase = 0
  contains
    procedure :: mass
    procedure, non_overridable :: weight
  end type material

  type, extends(material) :: alloy
    real(wp) :: share
  contains
    procedure :: mass => alloy_mass
  end type alloy

  type(material), parameter :: water = material(1000, phase=2)
  real(wp) :: gravity = 10
  real(wp), allocatable :: table(:)
  integer :: calls = 0
  !$omp declare target(table, calls)

  interface heat
    module procedure heat_one, heat_many
  end interface heat

  interface operator(.mix.)
    module procedure mixed
  end interface

  interface
    module function smooth(v, i) result(s)
      real(wp), intent(in) :: v(:)
      integer, value :: i
      real(wp) :: s
    end function smooth
  end interface

contains

  real(wp) function mass(self, volume)
    class(material), intent(in) :: self
    real(wp), intent(in) :: volume
    mass = self%density * volume
  end function mass

  real(wp) function alloy_mass(self, volume)
    class(alloy), intent(in) :: self
    real(wp), intent(in) :: volume
    alloy_mass = self%density * self%share * volume
  end function alloy_mass

  real(wp) function weight(self, volume)
    class(material), intent(in) :: self
    real(wp), intent(in) :: volume
    weight = gravity * self%mass(volume)
  end function weight

  real(wp) function pressure(level)
    integer, intent(in) :: level
    !$omp atomic
    calls = calls + 1
    pressure = table(level) * gravity
  end function pressure

  real(wp) function heat_one(t, offset)
    real(wp), intent(in) :: t
    real(wp), intent(in), optional :: offset
    heat_one = pi * t
    if (present(offset)) heat_one = heat_one + offset
  end function heat_one

  real(wp) function heat_many(t)
    real(wp), intent(in) :: t(:)
    heat_many = sum(t)
  end function heat_many

  type(material) function mixed(a, b)
    type(material), intent(in) :: a, b
    mixed = material((a%density + b%density) / 2, max(a%phase, b%phase))
  end function mixed

end module materials

submodule (materials) smoothing
  implicit none
contains
  module procedure smooth
    i = min(max(i, 2), size(v) - 1)
    s = dot_product(weights, v(i - 1:i + 1))
  end procedure smooth
end submodule smoothing
