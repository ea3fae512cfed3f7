! Heat diffusion on a square, with a five-point stencil on assumed-shape arrays.
module stencil2d_benchmark
  use harness
  implicit none
  private
  public :: stencil2d

contains

  subroutine diffuse_square(n, u, v)
    integer, intent(in) :: n
    real(dp), intent(in) :: u(:, :)
    real(dp), intent(inout) :: v(:, :)
    integer :: i, j
    !$omp target teams distribute parallel do simd collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        v(i, j) = 0.6_dp * u(i, j) + 0.1_dp * (u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
      end do
    end do
  end subroutine

  real(dp) function stencil2d(n)
    integer, intent(in) :: n
    real(dp), allocatable :: u(:, :), v(:, :)
    allocate (u(n, n), v(n, n))
    call random_reals(u, size(u))
    call random_reals(v, size(v))
    call moves_bytes(32.0_dp * size(u))
    call enter(transfers)
    !$omp target data map(tofrom: u) map(to: v)
    do while (next_pass())
      call diffuse_square(n, u, v)
      call diffuse_square(n, v, u)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    stencil2d = checksum_reals(u, size(u))
  end function
end module
