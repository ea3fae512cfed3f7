! The physics of one column of an atmosphere.
module physics
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: levels, condense, mix

  integer, parameter :: levels = 24

contains

  ! Condenses the vapour that the air cannot hold, which warms it.
  pure subroutine condense(temperature, vapour, fallen)
    !$omp declare target
    real(dp), intent(inout) :: temperature, vapour, fallen
    real(dp) :: saturation, excess
    saturation = 0.0038_dp * exp(17.27_dp * (temperature - 273.15_dp) / (temperature - 35.85_dp))
    excess = 0.1_dp * max(vapour - saturation, 0.0_dp)
    vapour = vapour - excess
    temperature = temperature + 2490 * excess
    fallen = fallen + excess
  end subroutine

  ! Mixes a profile vertically, by one implicit step: the Thomas algorithm.
  pure subroutine mix(profile, strength)
    !$omp declare target
    real(dp), intent(inout) :: profile(levels)
    real(dp), intent(in) :: strength
    real(dp) :: upper(levels), scale
    integer :: k
    upper(1) = strength / (1 + strength)
    profile(1) = profile(1) / (1 + strength)
    do k = 2, levels
      scale = 1 / (1 + strength * (merge(2, 1, k < levels) - upper(k - 1)))
      upper(k) = strength * scale
      profile(k) = (profile(k) + strength * profile(k - 1)) * scale
    end do
    do k = levels - 1, 1, -1
      profile(k) = profile(k) + upper(k) * profile(k + 1)
    end do
  end subroutine
end module
