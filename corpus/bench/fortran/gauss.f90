! Gaussian elimination, with two launches for each pivot. An equation is a(:, row).
module gauss_benchmark
  use harness
  implicit none
  private
  public :: gauss

contains

  subroutine copy(cells, original, a)
    integer, intent(in) :: cells
    real(dp), intent(in) :: original(cells)
    real(dp), intent(out) :: a(cells)
    integer :: i
    !$omp target teams distribute parallel do simd
    do i = 1, cells
      a(i) = original(i)
    end do
  end subroutine

  subroutine find_factors(n, pivot, a, factors)
    integer, intent(in) :: n, pivot
    real(dp), intent(in) :: a(n, n)
    real(dp), intent(inout) :: factors(n)
    integer :: row
    !$omp target teams distribute parallel do simd
    do row = pivot + 1, n
      factors(row) = a(pivot, row) / a(pivot, pivot)
    end do
  end subroutine

  subroutine eliminate(n, pivot, a, factors)
    integer, intent(in) :: n, pivot
    real(dp), intent(inout) :: a(n, n)
    real(dp), intent(in) :: factors(n)
    integer :: row, col
    !$omp target teams distribute parallel do simd collapse(2)
    do row = pivot + 1, n
      do col = pivot, n
        a(col, row) = a(col, row) - factors(row) * a(col, pivot)
      end do
    end do
  end subroutine

  real(dp) function gauss(n)
    integer, intent(in) :: n
    real(dp), allocatable :: original(:, :), a(:, :), factors(:)
    integer :: pivot
    allocate (original(n, n), a(n, n), factors(n))
    call random_reals(original, n * n)
    do pivot = 1, n
      original(pivot, pivot) = original(pivot, pivot) + n
    end do
    call enter(transfers)
    !$omp target data map(to: original) map(from: a) map(alloc: factors)
    do while (next_pass())
      call copy(n * n, original, a)
      do pivot = 1, n - 1
        call find_factors(n, pivot, a, factors)
        call eliminate(n, pivot, a, factors)
      end do
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    gauss = checksum_reals(a, n * n)
  end function
end module
