module prelude
  implicit none
  type cell
    integer :: before = 3, n = 7
  end type
  type holder
    integer :: before
    integer, pointer :: array(:), scalar
  end type
  interface assignment(=)
    module procedure copy
  end interface
  interface point
    module procedure point_array, point_scalar
  end interface
  integer :: one = 1, checksum = 0
  logical :: serial = .true., offloaded = .false.
  type(holder) :: saved
contains
  elemental subroutine copy(to, from)
    !$omp declare target
    type(cell), intent(out) :: to
    type(cell), intent(in) :: from
    to%n = from%n
  end subroutine
  subroutine renew(c)
    !$omp declare target
    type(cell), intent(out) :: c
  end subroutine
  subroutine point_array(p, at)
    !$omp declare target
    integer, pointer :: p(:)
    integer, target :: at(:)
    p => at
  end subroutine
  subroutine point_scalar(p, at)
    !$omp declare target
    integer, pointer :: p
    integer, target :: at
    p => at
  end subroutine
  subroutine fill(values, start)
    integer :: values(:), start, k
    do k = 1, size(values)
      values(k) = mod(start + 7 * k, 97)
    end do
  end subroutine
  impure elemental subroutine digest(value)
    integer, intent(in) :: value
    checksum = int(mod(31_8 * checksum + value, 1000003_8))
  end subroutine
  subroutine digest_all(values)
    integer :: values(:)
    call digest(values)
  end subroutine
  subroutine report(seed, region)
    integer :: seed, region
    if (region > 0) print '(i0, a, i0, a, i0)', seed, ' region ', region, ': ', checksum
    if (region == 0) print '(i0, a, i0)', seed, ' end: ', checksum
    flush (6)
    checksum = 0
  end subroutine
  integer function start()
    character(20) :: first
    logical :: kept(1)
    kept = .true.
    !$ serial = .false.
    !$omp target map(to: kept)
    !$acc serial copyin(kept)
    kept(1) = .false.
    !$acc end serial
    !$omp end target
    offloaded = kept(1)
    call get_command_argument(1, first)
    read (first, *) start
  end function
end module
