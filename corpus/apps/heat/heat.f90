! Cools a plate on the device, and checks the result against the exact solution of the scheme.
!
! Fortran maps the field once and steps it. C measures it where it is: nothing is copied back but
! the measurements.
program heat
  use, intrinsic :: iso_c_binding, only: c_int
  use plate
  implicit none

  interface
    subroutine measure(field, cells, mean, hottest) bind(c)
      import :: c_int, wp
      real(wp), intent(in) :: field(*)
      integer(c_int), value :: cells
      real(wp), intent(out) :: mean, hottest
    end subroutine measure
  end interface

  integer, parameter :: n = 31, steps = 40, steps_per_line = 8
  real(wp), parameter :: peak = 100, rate = 0.2_wp
  real(wp), allocatable :: t(:, :), scratch(:, :)
  real(wp) :: mean, hottest, exact
  integer :: step

  allocate (t(0:n + 1, 0:n + 1), scratch(0:n + 1, 0:n + 1))
  t = -1
  scratch = 0

  print '(a, i0, a, i0, a)', 'Cooling a plate of ', n, ' by ', n, ' cells'
  print '(a6, 3a12)', 'step', 'mean', 'hottest', 'exact'
  !$omp target data map(alloc: t) map(to: scratch)
  call heat_up(t, n, peak)
  do step = 2, steps, 2
    call advance(t, scratch, rate)
    call advance(scratch, t, rate)
    if (mod(step, steps_per_line) /= 0) cycle

    call measure(t, int(size(t), c_int), mean, hottest)
    exact = peak * amplification(n, rate)**step
    print '(i6, 3f12.5)', step, mean, hottest, exact
    if (.not. abs(hottest - exact) < 1.0e-9_wp) error stop 'the plate has the wrong temperature'
  end do
  !$omp end target data
  print '(a)', 'The temperatures agree with the exact solution.'
end program heat
