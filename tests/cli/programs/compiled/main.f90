! Each value is stored by the device and by the host, and must have the same bits.
module constants
  use iso_fortran_env, only: real_kinds, numeric_storage_size
  use omp_lib, only: omp_lock_kind
  use base, only: wide, third, handle
  implicit none
  integer, parameter :: xp = selected_real_kind(18), ucs4 = selected_char_kind('iso_10646')
  integer, parameter :: same = 11
  integer, private :: i
  real(4), private :: model(3)
  real(xp), parameter :: pi = 4 * atan(1.0_xp), roots(3) = [(sqrt(real(i, xp)), i = 1, 3)]
  complex(xp), parameter :: turn = exp(cmplx(0, pi / 3, xp))
  real(wide), parameter :: narrowed(4) = [real(wide) :: pi**2 / 6, roots(2) - 1, aimag(turn), epsilon(pi) * third]
  real(8), parameter :: special(*) = [gamma(2.5d0), erf(0.3d0), spacing(1d3), nearest(1d0, -1d0), &
                                      bessel_jn(2, 1.5d0), norm2([3d0, 5d0]), fraction(10d0) * size(model)]
  integer, parameter :: picked(*) = pack([(i * i, i = 1, 6)], [(mod(i, 2) == 0, i = 1, 6)])
  integer, parameter :: bits = popcnt(255) + index('abc', 'c') + maxloc(picked, 1) + numeric_storage_size
  real(8), parameter :: missing = transfer(int(z'7FF8000000000000', 8), 1d0)
  character(*), parameter :: left = adjustl('  ab') // trim(adjustr('c '))
  type :: pair
    real(8) :: x = erfc(1d0)
    integer :: n(2)
  end type
  type(pair), parameter :: both = pair(n=cshift([1, 2], 1))
  type :: kinds
    integer :: real = maxval(real_kinds, real_kinds <= 8), digits(2) = [digits(1.0), exponent(8.0)]
    real(xp) :: fine = pi
    character(2, ucs4) :: sign = ucs4_'pi'
    integer, pointer :: next => null()
  end type
  type(kinds), parameter :: chosen = kinds()
  type :: state
    integer(1) :: before = 1
    character(3, ucs4) :: label
    integer(omp_lock_kind) :: lock
    type(handle) :: part
    real(chosen%real) :: after(size(picked)) = 2
  end type
  real(wide) :: start = log_gamma(7.5d0)
  !$omp declare target(start)
contains
  subroutine store(s, r)
    use base
    type(state), intent(in) :: s
    real(wide), intent(out) :: r(:)
    integer(short) :: n
    n = green
    r(1:11) = [narrowed, special]
    r(12:14) = picked
    r(15:20) = [real(8) :: bits, len(left), ichar(left(6:6)), both%x, both%n]
    r(21:23) = [real(8) :: chosen%real, chosen%digits(2), merge(1, 0, missing /= missing)]
    r(24) = pi / 7
    r(25:27) = [real(pi * roots(3), 8), start, real(nint(1000 * pi), 8)]
    r(28:34) = [real(8) :: table, same(2), n, counts(3)]
    r(35:39) = [real(8) :: infinity, minus_zero, small, tenth, largest]
    r(40:44) = [real(8) :: len(marks), ichar(marks(2:2)), ichar(marks(4:4)), ichar(marks(5:5)), ichar(names(2)(2:2))]
    r(45:47) = [real(8) :: origin%a, aimag(origin%z), count(origin%flags)]
    r(48:52) = [real(8) :: s%after(3), s%part%v(1), s%part%last, s%part%a, storage_size(s)]
  end subroutine
end module

program main
  use constants, only: state, store
  implicit none
  type(state) :: s
  real(8) :: device(52), host(52)
  integer :: i
  !$omp target map(to: s) map(from: device)
  call store(s, device)
  !$omp end target
  call store(s, host)
  do i = 1, size(host)
    if (transfer(device(i), 0_8) /= transfer(host(i), 0_8)) print *, i, device(i), host(i)
  end do
  print '(a)', 'done'
end program
