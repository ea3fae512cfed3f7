! Pointers, optional and character arguments, constants and globals of every type. The module,
! its types and its procedures have names that the C library has too.
module norm
  use iso_c_binding
  implicit none
  type time
    integer :: tm = 2
    real :: clock(2) = [1., 2.]
  end type
  type, extends(time) :: div
    integer(2) :: extra = 7
  end type
  type node
    integer :: v
    type(node), pointer :: next => null()
    integer, pointer :: p(:) => null()
    integer, pointer :: s => null()
    character(2) :: names(2) = ['ab','cd']
  end type
  type(time), parameter :: times(2) = [time(1,[3.,4.]), time(5,6.)]
  character(3), parameter :: words(2) = ['one','two']
  complex, parameter :: zs(2) = [(1.,2.),(3.,-4.)]
  real(8), parameter :: zeros(3) = 0
  type(time) :: gt
  character(5) :: gname = 'glob'
  complex(8) :: gz = (1,2)
  logical :: gl(2) = .true.
  !$omp declare target(gt, gname, gz, gl)
contains
  integer function rand(t)
    !$omp declare target
    class(time), intent(in) :: t
    rand = t%tm * 2
  end function
  subroutine select(p, t)
    !$omp declare target
    integer, pointer :: p(:)
    integer, target :: t(:)
    p => t(2:)
  end subroutine
  function pick(t) result(p)
    !$omp declare target
    integer, target :: t(0:)
    integer, pointer :: p(:)
    p => t(::2)
  end function
  function one(t) result(p)
    !$omp declare target
    integer, target :: t
    integer, pointer :: p
    p => t
  end function
  subroutine bump(a, k)
    !$omp declare target
    integer, allocatable, intent(inout) :: a(:)
    integer, intent(out), optional :: k
    if (present(k)) k = lbound(a, 1)
    if (allocated(a)) a(:) = a + 1
  end subroutine
  subroutine chars(c, d, e)
    !$omp declare target
    character :: c(4)
    character(2), value :: d
    character(*), optional :: e
    d = 'zz'
    c(2) = d(1:1)
    if (present(e)) e = 'p'
  end subroutine
  character(3) function three(i)
    !$omp declare target
    integer i
    three = words(i)
    if (i == 1) return
    three(1:1) = 'T'
  end function
  elemental subroutine add(a, b, c)
    !$omp declare target
    integer, intent(out) :: a
    integer, intent(in) :: b
    integer, intent(in), optional :: c
    a = b
    if (present(c)) a = a + c
  end subroutine
  subroutine empty_bounds(a, n)
    !$omp declare target
    integer :: n, a(2:n, 3), k
    k = lbound(a, 1) * 10 + ubound(a, 1)
    n = k
  end subroutine
end module
program associations
  use norm
  implicit none
  integer :: s(30), k
  integer, target :: t(6)
  integer, allocatable :: a(:), sc
  character(4) :: w, ws(3)
  real :: r(4)
  integer(8) :: big
  s = 0; t = [1,2,3,4,5,6]; allocate(a(3:5), sc); a = 1; sc = 4; w = 'abcd'; k = 2; big = 2_8**50
  !$omp target map(tofrom: s, t, a, sc, w, r, ws, big)
  block
    type(div) :: d
    type(node), target :: n1, n2
    integer, pointer :: p(:), q, m(:,:)
    type(c_ptr) :: cp
    integer :: e(0), z
    logical(8) :: l8
    logical(1) :: l1(2)
    d%tm = 9
    s(1) = rand(d) + d%extra
    n1%v = 3; n2%v = 4; n1%next => n2
    s(2) = n1%next%v
    call select(n1%p, t)
    call select(p, t(3:))
    n1%next%s => t(4)
    s(3) = sum(n1%p) + 100 * sum(p) + 10000 * n2%s
    p => pick(t)
    s(4) = sum(p) + 100 * sum(pick(t) * 2)
    q => one(t(2))
    q = q + one(t(3))
    call bump(a, s(5)); call bump(a)
    sc = sc + 1
    call chars(w, n1%names(1), ws(3))
    ws(1:2) = three(k) // n1%names
    ws(:)(4:4) = '!'
    ws(1:2)(1:1) = words(2:1:-1)
    r = [times(k)%clock, real(zs)]
    r(1:2) = r(1:2) + times%tm + gt%clock + zeros(k)
    call add(s(6:8), t(1:3), 5)
    call add(s(9:11), (s(8:10)))
    cp = c_loc(t)
    call c_f_pointer(cp, m, [2, 3])
    if (c_associated(cp)) s(12) = m(2, 2)
    s(13) = sum(e) + size(e) + lbound(e, 1) + product(e) + maxloc(e, 1)
    z = 0
    call empty_bounds(t, z)
    s(14) = z
    l8 = gl(k); l1 = [l8, .false._8]
    s(15) = count(l1) + len_trim(gname) + int(aimag(gz))
    big = big / 3 + ishft(big, -40) + popcnt(big)
    s(16:17) = transfer(1.5d0, s, 2)
    s(18) = transfer(w, 0)
    s(19:21) = merge(t(1:3), 0, words(1) == ['one', 'two', 'one'])
    s(22) = findloc(words, 'two', 1) + size(t(k:), 1) + size(m, k)
    s(23) = maxval([(sum(t(:z)), z = 1, k)])
    n2 = n1
    s(24) = n2%p(1)
    n2 = node(1); n2%next => n1; n2%p => t(2:3)
    s(25) = n2%p(2) + n2%next%v
  end block
  !$omp end target
  print *, s, t, a, sc, w, r, ws, big
end program
