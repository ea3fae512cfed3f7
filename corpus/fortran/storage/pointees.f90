! Cray pointers that the host sets, and that device code sets.
module pointees
  real(8) :: glob(10)
  pointer (gp, glob)
contains
  real(8) function first()
    first = glob(2)
  end function
  subroutine fill(at, n)
    real(8) :: v(0:n-1), s
    pointer (at, v), (ps, s)
    do i = 0, n - 1
      v(i) = i
    end do
    ps = at + 8
    s = 50
  end subroutine
end module
subroutine cray_pointers
  use pointees
  implicit none
  real(8) :: store(40), view(8, 5), col(*), r(5), big(1000), alias(1000)
  pointer (at, view), (pc, col), (pa, alias)
  integer :: i, j
  store = 0
  at = loc(store)
  gp = loc(store(3))
  !$omp target teams loop collapse(2)
  do j = 1, 5
    do i = 1, 8
      view(i, j) = i + 8*(j - 1)
    end do
  end do
  if (any(store /= [(i, i = 1, 40)])) error stop 1
  !$omp target teams distribute parallel do private(pc)
  do j = 1, 5
    pc = loc(store(8*j - 7))
    r(j) = first()
    r(j) = r(j) + col(2)
  end do
  if (any(r /= [(4 + 8*j - 6, j = 1, 5)])) error stop 2
  !$omp target teams distribute parallel do
  do j = 1, 5
    call fill(loc(view(1, j)), 8)
  end do
  if (store(10) /= 50 .or. store(16) /= 7) error stop 3
  big = 0
  pa = loc(big)
  do j = 1, 3
    !$omp target teams loop
    do i = 1, 1000
      big(i) = big(i) + 1
    end do
    if (alias(5) /= 2*j-1) error stop 4
    alias(5) = alias(5) + 1
  end do
end subroutine
