! Allocatable locals, dummies and results, and objects with allocatable components, each made and
! freed by one thread. The host runs the same procedures.
module shapes
  implicit none
  type series
    integer :: tag = 7
    real, allocatable :: c(:)
    integer, allocatable :: scale
  end type
  type bundle
    type(series) :: first, pair(2)
    type(series), allocatable :: rest(:)
  end type
  type tree
    integer :: key = 0
    type(tree), allocatable :: left
  end type
  type link
    integer :: key = -1
    type(link), pointer :: next => null()
  end type
  type guard
    integer, pointer :: ends => null(), held(:) => null()
  contains
    final :: drop
  end type
  integer, parameter :: checks = 13
contains
  subroutine drop(this)
    type(guard), intent(inout) :: this
    if (associated(this%ends)) this%ends = this%ends + size(this%held)
    if (associated(this%held)) deallocate(this%held)
  end subroutine

  subroutine hold(this, ends, n)
    type(guard), intent(out) :: this
    integer, target :: ends
    integer, intent(in) :: n
    this%ends => ends
    allocate(this%held(n))
  end subroutine

  subroutine guarded(ends, k)
    integer, target :: ends
    integer, intent(in) :: k
    type(guard) :: one
    type(guard), allocatable :: other
    call hold(one, ends, 1)
    call hold(one, ends, 10)
    allocate(other)
    call hold(other, ends, 20)
    if (k > 4) return
    deallocate(other)
    ends = 2*ends
  end subroutine

  pure function powers(x, degree) result(s)
    integer, intent(in) :: x, degree
    type(series) :: s
    integer :: d
    allocate(s%c(0:degree))
    do d = 0, degree
      s%c(d) = x**d
    end do
    s%scale = degree
  end function

  pure function ramp(n) result(r)
    integer, intent(in) :: n
    integer, allocatable :: r(:)
    integer :: i
    allocate(r(-1:n - 2))
    r(:) = [(i, i = 1, n)]
  end function

  pure function boxed(n) result(r)
    integer, intent(in) :: n
    integer, allocatable :: r
    r = 2*n
  end function

  pure function label(n) result(text)
    integer, intent(in) :: n
    character(:), allocatable :: text
    text = 'k'
    text = text // repeat('+', mod(n, 5))
  end function

  pure integer function weight(s)
    type(series), intent(in) :: s
    weight = s%tag
    if (allocated(s%c)) weight = weight + nint(sum(s%c)) + 1000*lbound(s%c, 1)
    if (allocated(s%scale)) weight = weight + 10000*s%scale
  end function

  pure subroutine fresh(a, s, n)
    real, allocatable, intent(out) :: a(:)
    type(series), intent(out) :: s
    integer, intent(in) :: n
    if (allocated(a) .or. allocated(s%c)) error stop 'intent(out)'
    allocate(a(2:n + 1), source=1.5)
  end subroutine

  pure subroutine grow(a)
    real, allocatable, intent(inout) :: a(:)
    real, allocatable :: wider(:)
    allocate(wider(2*size(a)))
    wider = 0
    wider(:size(a)) = a
    call move_alloc(wider, a)
  end subroutine

  pure integer function early(n)
    integer, intent(in) :: n
    integer :: i
    early = 0
    do i = 1, 3
      block
        integer, allocatable :: w(:, :)
        allocate(w(n, 0:i))
        w = i
        early = early + sum(w)
        if (i == mod(n, 4)) return
        if (i == 1) cycle
        if (n > 5) goto 10
      end block
    end do
10  early = -early
  end function

  subroutine all_of(k, r)
    integer, intent(in) :: k
    integer, intent(out) :: r(checks)
    real, allocatable :: a(:), b(:), m(:, :)
    integer, allocatable :: v(:)
    integer, pointer :: p(:)
    real :: fixed(-2:1)
    type(series) :: s, t
    type(bundle) :: one, other
    type(tree) :: root, twig
    type(link), pointer :: head, node
    character(40) :: message
    integer :: i, status
    integer, target :: ends

    fixed = [1, 2, 3, k]
    a = fixed
    b = fixed(:) + 1
    r(1) = 100*lbound(a, 1) + 10*lbound(b, 1) + nint(sum(a - b))
    b = a
    a = a(0:)
    a = [a, b + size(a)]
    r(2) = 1000*lbound(b, 1) + 100*size(a) + nint(sum(a))
    v = ramp(k)
    v = pack(v, mod(v, 2) == 1)
    r(3) = 1000*lbound(v, 1) + sum(v) + boxed(k) + len(label(k))

    deallocate(a, b)
    allocate(a, mold=fixed)
    allocate(m, source=reshape([(real(i), i = 1, 2*k)], [2, k]))
    m = transpose(m)
    r(4) = 100*ubound(a, 1) + size(m, 1) + nint(m(k, 1))
    allocate(a(3), stat=status, errmsg=message)
    r(5) = merge(1, 0, status /= 0)
    deallocate(b, stat=status)
    r(5) = r(5) + merge(2, 0, status /= 0)
    allocate(b(0), stat=status)
    r(5) = r(5) + merge(4, 0, status == 0 .and. allocated(b))

    s = powers(k, 2)
    t = s
    t%c(1) = 0
    t%tag = 1
    r(6) = weight(s) - weight(t) + weight(powers(2, k/4))
    call fresh(a, t, k)
    call grow(a)
    call grow(s%c)
    r(7) = weight(t) + weight(s) + size(a) + nint(2*sum(a))

    one%first = series(3, [1., 2.], k)
    one%pair = s
    allocate(one%rest(2))
    one%rest(2) = series(c=a)
    other = one
    one%pair(1)%c = 0
    deallocate(one%rest)
    other%rest = [other%rest, other%first]
    other%pair = other%rest(3:2:-1)
    r(8) = weight(other%pair(1)) + weight(other%pair(2)) + weight(other%rest(1)) + weight(one%pair(1))

    root%key = k
    allocate(root%left)
    allocate(root%left%left)
    root%left%left%key = 5
    call move_alloc(root%left%left, twig%left)
    r(9) = twig%left%key + root%key + merge(100, 0, allocated(root%left%left))

    head => null()
    do i = 1, k
      allocate(node)
      node%key = node%key*i
      node%next => head
      head => node
    end do
    r(10) = 0
    do while (associated(head))
      node => head
      head => head%next
      r(10) = r(10) + node%key
      deallocate(node)
    end do
    allocate(p(0:k))
    p = 3
    r(11) = sum(p)
    deallocate(p)
    r(12) = early(k)
    ends = 0
    call guarded(ends, k)
    r(13) = ends
  end subroutine
end module

program main
  use shapes
  implicit none
  integer, parameter :: n = 9
  integer :: got(checks, n), wanted(checks, n), k
  !$omp target teams distribute parallel do map(from: got)
  do k = 1, n
    call all_of(k, got(:, k))
  end do
  do k = 1, n
    call all_of(k, wanted(:, k))
  end do
  if (any(got /= wanted)) then
    print '(13i8)', got(:, n), wanted(:, n)
    error stop 1
  end if
  print '(a)', 'ok'
end program
