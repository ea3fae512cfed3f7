! A histogram. Each team counts a stretch in bins of its own, and then adds them to the total.
module histogram_benchmark
  use harness
  implicit none
  private
  public :: histogram

  integer, parameter :: last_bin = 255, stretch = 16384

contains

  subroutine count_samples(n, samples, total)
    integer, intent(in) :: n, samples(n)
    integer, intent(inout) :: total(0:last_bin)
    integer :: bins(0:last_bin), first, bin, i
    !$omp target teams distribute thread_limit(256) private(bins)
    do first = 1, n, stretch
      !$omp parallel
      !$omp do simd
      do bin = 0, last_bin
        bins(bin) = 0
      end do
      !$omp do simd
      do i = first, min(first + stretch - 1, n)
        !$omp atomic
        bins(samples(i)) = bins(samples(i)) + 1
      end do
      !$omp do simd
      do bin = 0, last_bin
        !$omp atomic
        total(bin) = total(bin) + bins(bin)
      end do
      !$omp end do simd nowait
      !$omp end parallel
    end do
  end subroutine

  real(dp) function histogram(n)
    integer, intent(in) :: n
    integer, allocatable :: samples(:)
    integer :: total(0:last_bin)
    allocate (samples(n))
    call random_integers(samples, last_bin + 1)
    total = 0
    call moves_bytes(4.0_dp * n)
    call enter(transfers)
    !$omp target data map(to: samples) map(tofrom: total)
    do while (next_pass())
      call count_samples(n, samples, total)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    histogram = checksum_integers(total)
  end function
end module
