! Clocks, inputs and checksums. They give the same numbers as those of the C version.
module harness
  use, intrinsic :: iso_fortran_env, only: dp => real64, int64, error_unit, output_unit
  implicit none
  private
  public :: dp, set_up, transfers, run, enter, next_pass, moves_bytes
  public :: uniform, random_reals, random_integers, checksum_reals, checksum_integers

  integer, parameter :: set_up = 1, transfers = 2, compute = 3

  abstract interface
    ! Each program takes its size, and returns the checksum of its result.
    real(dp) function benchmark(n)
      import :: dp
      integer, intent(in) :: n
    end function
  end interface

  integer :: current = set_up, pass, passes
  integer(int64) :: since = 0, state
  real(dp) :: seconds(3) = 0, bytes_per_pass

contains

  subroutine run(name, body, n, timed_passes)
    character(*), intent(in) :: name
    procedure(benchmark) :: body
    integer, intent(in) :: n
    integer, intent(in), optional :: timed_passes
    character(*), parameter :: report = '("rex-bench ", a, 1x, a, es14.6)'
    character(16) :: checksum

    call enter(set_up)
    seconds = 0
    bytes_per_pass = 0
    pass = 0
    passes = 1
    if (present(timed_passes)) passes = timed_passes
    state = 1
    write (checksum, '(es16.8)') body(n)
    print '(a, 1x, a)', name, trim(adjustl(checksum))
    flush (output_unit)
    if (.not. present(timed_passes)) return
    write (error_unit, report) name, 'compute', seconds(compute) / passes
    write (error_unit, report) name, 'transfer', seconds(transfers)
    if (bytes_per_pass > 0) write (error_unit, report) name, 'bytes', bytes_per_pass
  end subroutine

  ! Counts the time from now on to this phase.
  subroutine enter(phase)
    integer, intent(in) :: phase
    integer(int64) :: now, rate
    call system_clock(now, rate)
    seconds(current) = seconds(current) + real(now - since, dp) / rate
    since = now
    current = phase
  end subroutine

  ! True for one pass that warms up, and then for each pass that is timed.
  logical function next_pass()
    if (pass == 0 .or. pass > passes) call enter(set_up)
    if (pass == 1) call enter(compute)
    next_pass = pass <= passes
    pass = pass + 1
  end function

  ! States the fewest bytes that a pass must move through device memory.
  subroutine moves_bytes(bytes)
    real(dp), intent(in) :: bytes
    bytes_per_pass = bytes
  end subroutine

  real(dp) function uniform()
    state = iand(state * 1103515245 + 12345, 2147483647_int64)
    uniform = state / 2147483648.0_dp
  end function

  subroutine random_reals(values, n)
    integer, intent(in) :: n
    real(dp), intent(out) :: values(n)
    integer :: i
    do i = 1, n
      values(i) = uniform()
    end do
  end subroutine

  ! Values from 0 to limit - 1.
  subroutine random_integers(values, limit)
    integer, intent(out) :: values(:)
    integer, intent(in) :: limit
    integer :: i
    do i = 1, size(values)
      values(i) = int(uniform() * limit)
    end do
  end subroutine

  real(dp) function checksum_reals(values, n) result(total)
    integer, intent(in) :: n
    real(dp), intent(in) :: values(n)
    integer :: i
    total = 0
    do i = 1, n
      total = total + (uniform() - 0.5_dp) * values(i)
    end do
  end function

  real(dp) function checksum_integers(values) result(total)
    integer, intent(in) :: values(:)
    total = checksum_reals(real(values, dp), size(values))
  end function
end module
