! A dot product, whose result the host gets after every pass.
module dot_benchmark
  use harness
  implicit none
  private
  public :: dot

contains

  real(dp) function inner_product(n, a, b) result(total)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n), b(n)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do simd reduction(+: total)
    do i = 1, n
      total = total + a(i) * b(i)
    end do
  end function

  real(dp) function dot(n)
    integer, intent(in) :: n
    real(dp), allocatable :: a(:), b(:)
    allocate (a(n), b(n))
    call random_reals(a, n)
    call random_reals(b, n)
    dot = 0
    call moves_bytes(16.0_dp * n)
    call enter(transfers)
    !$omp target data map(to: a, b)
    do while (next_pass())
      dot = dot + inner_product(n, a, b)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
  end function
end module
