! STREAM's triad.
module triad_benchmark
  use harness
  implicit none
  private
  public :: triad

contains

  subroutine scale_and_add(n, a, b, c, scalar)
    integer, intent(in) :: n
    real(dp), intent(out) :: a(n)
    real(dp), intent(in) :: b(n), c(n), scalar
    integer :: i
    !$omp target teams distribute parallel do simd
    do i = 1, n
      a(i) = b(i) + scalar * c(i)
    end do
  end subroutine

  real(dp) function triad(n)
    integer, intent(in) :: n
    real(dp), allocatable :: a(:), b(:), c(:)
    allocate (a(n), b(n), c(n))
    call random_reals(b, n)
    call random_reals(c, n)
    call moves_bytes(24.0_dp * n)
    call enter(transfers)
    !$omp target data map(from: a) map(to: b, c)
    do while (next_pass())
      call scale_and_add(n, a, b, c, 0.4_dp)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    triad = checksum_reals(a, n)
  end function
end module
