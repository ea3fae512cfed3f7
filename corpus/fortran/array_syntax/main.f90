! Array assignments, constructors, where, forall and the transformational intrinsics.
program array_syntax
  implicit none
  integer, parameter :: weights(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  integer :: a(-2:7), b(10), m(4, 0:3), s(8), n
  integer, allocatable :: v(:)
  integer, target :: t(10)
  integer, pointer :: p(:), q(:, :)
  real(8) :: x(6)

  n = 10
  allocate (v(0:n - 1))

  call start('overlap')
  !$omp target map(tofrom: a, b, m, s, v)
  a(-1:7) = a(-2:6) + 1
  b(1:n - 1) = b(2:n) * 2
  v = v(n - 1:0:-1)
  v(1:8) = v(0:7) + v(2:9)
  m(2:4, 0:2) = m(1:3, 1:3)
  m(1, :) = m(:, 1)
  m = transpose(m) + m(2, 2)
  b(b(1:3) / 100 + [3, 1, 2]) = b(1:3)
  s(n:1) = 99
  !$omp end target
  call show()

  call start('constructors')
  !$omp target map(tofrom: a, b, m, s, v)
  block
    integer :: i, j
    a(0:2) = [a(2), a(0), a(1)]
    b = [((i * j, i=1, j), j=1, n / 2 - 1)]
    v = [b(1:n / 2), (-i, i=n, 2, -2)]
    m = reshape([b, s(1:2)], shape(m), pad=[7, 8, 9], order=[2, 1])
    s(1:6) = reshape(weights, [6]) + size([a, b])
    s(7:8) = ubound(m) - lbound(a, 1)
  end block
  !$omp end target
  call show()

  call start('where')
  !$omp target map(tofrom: a, b, m, s, v)
  where (mod(a, 3) /= 0) b = 600 / mod(a, 3)
  where (v > 4)
    v = v(9:0:-1)
    where (v > 2) a = sum(v)
  elsewhere (b > 300)
    b = -b
  elsewhere
    v = cshift(v, 2)
  end where
  !$omp end target
  call show()

  call start('forall')
  !$omp target map(tofrom: a, b, m, s, v)
  block
    integer :: i, j
    forall (i=2:n) b(i) = b(i - 1) + b(n + 1 - i)
    forall (i=1:4, j=0:3, m(i, j) > 5) m(i, j) = m(j + 1, i - 1)
    forall (i=0:n - 1, v(9 - i) > 2)
      v(i) = 0
      a(i - 2) = v(9 - i)
    end forall
    forall (i=1:4)
      m(1:i, i - 1) = m(i, 0:i - 1)
      forall (j=1:i - 1) m(i, j - 1) = -m(j, i - 1)
    end forall
  end block
  !$omp end target
  call show()

  call start('transformations')
  !$omp target map(tofrom: a, b, m, s, v, x)
  s(1) = sum(m, mask=m > 6) + product(b(1:3)) + count(a > 0)
  s(2:3) = maxloc(mod(m, 5), back=.true.)
  s(4) = minloc(abs(a - 3), 1) + 10 * findloc(v, 4, 1) + 100 * findloc(v, -4, 1)
  s(5) = dot_product(a, b) + iany(b) + iall(b(2:3)) + iparity(v)
  s(6) = merge(1, 0, any(a > 100)) + merge(2, 0, all(b > 0)) + merge(4, 0, parity(v > 2))
  s(7) = maxval(b(n:1))
  b(1:4) = sum(m, dim=1) + minval(m, dim=2) + matmul(m, a(0:3))
  b(5:8) = matmul(v(0:3), m)
  m = matmul(m, transpose(m)) + spread(b(1:4), 1, 4)
  m = eoshift(m, [1, -1, 0, 5], -7, 2)
  v = pack(a, mod(a, 2) == 0, v)
  a = unpack(b, a > 3, -1)
  x(1:3) = [norm2(x), maxval(x, x < 3), minval(x(2:5:2))]
  s(8) = sum(transfer(x(6), [0]))
  !$omp end target
  call show()
  print '(6f10.5)', x

  call start('pointers')
  t = b
  !$omp target map(tofrom: t, s) private(p, q)
  p => t(n:1:-1)
  t = p + t(1)
  t(2:n) = p(1:n - 1)
  t(1:n / 2) = p(1:n / 2) - 1
  p(0:) => t(2:n:3)
  p = p + lbound(p, 1) + ubound(p, 1)
  q(0:1, 2:6) => t
  q(1, :) = q(0, 6:2:-1)
  s(1:2) = merge(1, 0, [associated(p, t(2:n:3)), associated(p, t)])
  nullify (p)
  if (.not. associated(p)) s(3:4) = shape(q)
  !$omp end target
  b = t
  call show()

contains

  subroutine start(title)
    character(*), intent(in) :: title
    integer :: i
    print '(a)', title
    a = [(i * i - 2 * i, i=1, 10)]
    b = [(3 * i + 1, i=1, 10)]
    v = [(mod(7 * i, 10), i=1, 10)]
    m = reshape([(mod(5 * i, 16), i=1, 16)], shape(m))
    x = [(0.75d0 * i, i=1, 6)]
    s = -1
  end subroutine

  subroutine show()
    print '(10(1x, i0))', a, b, v
    print '(16(1x, i0))', m, s
  end subroutine
end program
