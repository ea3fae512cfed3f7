! Heat diffusion in a cube, with a seven-point stencil on explicit-shape arrays.
module stencil3d_benchmark
  use harness
  implicit none
  private
  public :: stencil3d

contains

  subroutine diffuse_cube(n, u, v)
    integer, intent(in) :: n
    real(dp), intent(in) :: u(n, n, n)
    real(dp), intent(inout) :: v(n, n, n)
    integer :: i, j, k
    !$omp target teams distribute parallel do simd collapse(3)
    do k = 2, n - 1
      do j = 2, n - 1
        do i = 2, n - 1
          v(i, j, k) = 0.4_dp * u(i, j, k) &
                     + 0.1_dp * (u(i-1, j, k) + u(i+1, j, k) + u(i, j-1, k) + u(i, j+1, k) &
                                 + u(i, j, k-1) + u(i, j, k+1))
        end do
      end do
    end do
  end subroutine

  real(dp) function stencil3d(n)
    integer, intent(in) :: n
    real(dp), allocatable :: u(:, :, :), v(:, :, :)
    allocate (u(n, n, n), v(n, n, n))
    call random_reals(u, size(u))
    call random_reals(v, size(v))
    call moves_bytes(32.0_dp * size(u))
    call enter(transfers)
    !$omp target data map(tofrom: u) map(to: v)
    do while (next_pass())
      call diffuse_cube(n, u, v)
      call diffuse_cube(n, v, u)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    stencil3d = checksum_reals(u, size(u))
  end function
end module
