! The elemental intrinsics, at the values where C's nearest equivalent differs.
program intrinsics
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64
  implicit none
  integer :: i(24), b(24), seven, minus, width
  integer(int64) :: wide(4)
  integer(int8) :: tiny_one
  real :: r(12), half
  real(8) :: d(32), x
  complex(8) :: c(20), z
  complex :: w
  logical :: l(8)
  logical(1) :: small
  character(12) :: text(6)
  character(6) :: word

  seven = 7; minus = -3; width = 32; tiny_one = -100_int8
  half = 0.5; x = 0.625d0; z = (0.5d0, -1.25d0); w = (3.0, 4.0)
  word = ' ab b '; small = .true.

  !$omp target map(from: i, b, wide, r, d, c, l, text) map(to: word)
  i(1:4) = [mod(seven, minus), mod(-seven, 3), modulo(seven, minus), modulo(-seven, 3)]
  i(5:8) = [seven**minus, (minus + 2)**minus, minus**3, seven**(minus + 3)]
  i(9:12) = [nint(half), nint(-5 * half), ceiling(-half), floor(-half)]
  i(13:16) = [sign(seven, minus), sign(minus, 0), dim(minus, seven), max(minus, -seven, -5)]
  i(17:20) = [int(-7 * half), int(z), -seven / 2, -seven**2]
  i(21) = exponent(x)
  i(22) = abs(tiny_one) + min(tiny_one / 2_int8, tiny_one + 1_int8)
  i(23) = index(word, 'b') + 10 * index(word, 'b', back=.true.) + 100 * len_trim(word)
  i(24) = scan(word, 'ba') + 10 * verify(word, ' a') + 100 * iachar(word(2:2))

  b(1:4) = [ishft(minus, width), ishft(minus, -1), shifta(minus, 1), shiftr(minus, width)]
  b(5:8) = [ishftc(minus, 4), ishftc(seven, -1, 4), ibits(minus, 1, 4), ibits(minus, 1, width - 1)]
  b(9:12) = [ibset(seven, 31), ibclr(minus, 0), not(seven), ieor(seven, iand(minus, ior(seven, 8)))]
  b(13:16) = [popcnt(tiny_one), poppar(seven), leadz(int(seven, int16)), trailz(seven - 7)]
  b(17:20) = [maskl(seven), maskr(width), dshiftl(seven, minus, 4), dshiftr(seven, minus, 4)]
  b(21:24) = [merge_bits(seven, minus, 5), int(ishft(tiny_one, -2)), transfer(half, 1), 0]
  call mvbits(seven, 1, 2, b(24), 30)
  wide = [int(seven, int64)**20, ishft(1_int64, 63), nint(x * 1d12, int64), -huge(1_int64) / seven]

  r(1:4) = [aint(-3 * half), anint(-3 * half), mod(-7 * half, 2.0), modulo(-7 * half, 2.0)]
  r(5:8) = [sign(half, -half), dim(half, 0.25), abs(w), half**minus]
  r(9:12) = [fraction(6 * half), scale(half, 4), set_exponent(half, 3), aimag(w * conjg(w) / w)]

  d(1:8) = [sqrt(x), exp(x), log(x), log10(x), sin(x), cos(x), tan(x), x**x]
  d(9:16) = [asin(x), acos(x), atan(x), atan2(-x, -x), sinh(x), cosh(x), tanh(x), hypot(x, 2d0)]
  d(17:24) = [asinh(x), acosh(1 + x), atanh(x), erf(x), erfc(x), erfc_scaled(x), gamma(x), log_gamma(x)]
  d(25:28) = [bessel_j0(x), bessel_j1(x), bessel_y0(x), bessel_y1(x)]
  d(29:31) = [spacing(x) * 1d16, (nearest(x, -1.0) - x) * 1d16, rrspacing(x) / 1d15]
  ! A default real literal keeps its rounding.
  d(32) = (0.1 * x - 0.1d0 * x) * 1d8 + dprod(half, 3.0)

  c(1:5) = [sqrt(z), sqrt(-z), exp(z), log(z), z**z]
  c(6:10) = [sin(z), cos(z), tan(z), sinh(z), cosh(z)]
  c(11:15) = [tanh(z), asin(z), acos(z), atan(z), asinh(z)]
  c(16:20) = [acosh(z), atanh(z), z**minus, x / z + w, cmplx(seven, half, 8) * 2]

  l(1:4) = [btest(seven, 2), bgt(minus, seven), isnan(x), z == conjg(z)]
  l(5:8) = [word == ' ab b', word < ' ac', lgt(word, 'a'), logical(small .neqv. seven > 0)]

  text(1) = trim(word) // '|' // achar(iachar('A') + seven)
  text(2) = adjustl(word) // '|'
  text(3) = adjustr(word) // '|'
  text(4) = repeat(word(2:3), seven)
  text(5) = 'abcdefghijkl'
  text(5)(3:) = text(5)(:seven)
  text(6) = merge('yes', 'no ', small) // text(5)(seven:3)
  !$omp end target

  print '(8(1x, i0))', i, b, wide
  print '(4f14.5)', r
  print '(4f16.10)', d, c
  print '(8l2)', l
  print '(6(a, "."))', text
end program
