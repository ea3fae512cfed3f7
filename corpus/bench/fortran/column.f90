! Column physics: a thread for each column, with private arrays and calls into another file.
module column_benchmark
  use harness
  use physics
  implicit none
  private
  public :: column

contains

  subroutine step(n, temperature, vapour, strength, rain)
    integer, intent(in) :: n
    real(dp), intent(inout) :: temperature(n, levels), vapour(n, levels), rain(n)
    real(dp), intent(in) :: strength(n)
    real(dp) :: profile(levels), fallen
    integer :: i, k
    !$omp target teams distribute parallel do simd private(profile, fallen, k)
    do i = 1, n
      fallen = 0
      do k = 1, levels
        profile(k) = temperature(i, k)
        call condense(profile(k), vapour(i, k), fallen)
      end do
      call mix(profile, strength(i))
      temperature(i, :) = profile
      rain(i) = rain(i) + fallen
    end do
  end subroutine

  real(dp) function column(n)
    integer, intent(in) :: n
    real(dp), allocatable :: temperature(:, :), vapour(:, :), strength(:), rain(:)
    allocate (temperature(n, levels), vapour(n, levels), strength(n), rain(n))
    call random_reals(temperature, n * levels)
    call random_reals(vapour, n * levels)
    call random_reals(strength, n)
    call random_reals(rain, n)
    temperature = 260 + 40 * temperature
    vapour = 0.02_dp * vapour
    call moves_bytes(32.0_dp * n * levels + 24.0_dp * n)
    call enter(transfers)
    !$omp target data map(tofrom: temperature, rain) map(to: vapour, strength)
    do while (next_pass())
      call step(n, temperature, vapour, strength, rain)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    column = checksum_reals(temperature, n * levels)
    column = column + checksum_reals(rain, n)
  end function
end module
