! A matrix transposed through tiles that a team shares, so that reads and writes are contiguous.
module transpose_benchmark
  use harness
  implicit none
  private
  public :: transposition

  integer, parameter :: side = 32

contains

  subroutine transpose_tiles(n, a, b)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n, n)
    real(dp), intent(out) :: b(n, n)
    real(dp) :: tile(side + 1, side)
    integer :: row, col, i, j
    !$omp target teams distribute collapse(2) thread_limit(256) private(tile)
    do col = 0, n - 1, side
      do row = 0, n - 1, side
        !$omp parallel
        !$omp do simd collapse(2)
        do j = 1, side
          do i = 1, side
            if (row + i <= n .and. col + j <= n) tile(i, j) = a(row + i, col + j)
          end do
        end do
        !$omp do simd collapse(2)
        do j = 1, side
          do i = 1, side
            if (col + i <= n .and. row + j <= n) b(col + i, row + j) = tile(j, i)
          end do
        end do
        !$omp end do simd nowait
        !$omp end parallel
      end do
    end do
  end subroutine

  real(dp) function transposition(n)
    integer, intent(in) :: n
    real(dp), allocatable :: a(:, :), b(:, :)
    allocate (a(n, n), b(n, n))
    call random_reals(a, size(a))
    call moves_bytes(16.0_dp * size(a))
    call enter(transfers)
    !$omp target data map(to: a) map(from: b)
    do while (next_pass())
      call transpose_tiles(n, a, b)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    transposition = checksum_reals(b, size(b))
  end function
end module
