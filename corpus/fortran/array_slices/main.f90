! Local and private arrays of which each thread uses one slice, and some that only seem to be such.
module columns
  implicit none
contains
  subroutine column(klon, klev, jl, t)
    !$omp declare target
    integer, intent(in) :: klon, klev, jl
    real(8), intent(inout) :: t(klon, klev)
    real(8) :: work(klon, 0:klev), last(klon), pair(2, klon), run(klon, 2), asked(klon), near(klon + 1)
    integer :: jk
    work(jl, :) = 1
    do jk = 1, klev
      work(jl, jk) = work(jl, jk - 1) + t(jl, jk)
    end do
    call double_all(work(jl, 1:))
    last(jl) = sum(work(jl, :))
    ! A callee goes on from an element, the size is asked for, or there are two subscripts.
    call fill(pair(1, jl), 2)
    call fill(run(jl, 1), klon + 1)
    asked(jl) = size(asked, 1)
    near(jl) = 3
    near(jl + 1) = 4
    t(jl, 1) = last(jl) + pair(2, jl) + run(jl, 2) + asked(jl) + near(jl)
  end subroutine

  subroutine double_all(x)
    !$omp declare target
    real(8), intent(inout) :: x(:)
    x = 2 * x
  end subroutine

  subroutine fill(x, n)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(out) :: x(n)
    integer :: i
    x = [(i, i = 1, n)]
  end subroutine

  ! Its subscript changes.
  subroutine walk(klon, jl, t)
    !$omp declare target
    integer :: klon, jl
    real(8) :: t, moved(klon + 1)
    moved(jl) = 5
    call step(jl, 1)
    moved(jl) = 6
    call step(jl, -1)
    t = t + moved(jl)
  end subroutine

  subroutine step(jl, by)
    !$omp declare target
    integer :: jl, by
    jl = jl + by
  end subroutine
end module

program main
  use columns
  implicit none
  integer :: klon, klev, jl, jk, ib, at
  real(8), allocatable :: t(:, :, :), flux(:, :)
  real(8) :: small(40, 3)
  klon = 40; klev = 5
  allocate (t(klon, klev, 2), flux(klon, -1:klev))
  t = reshape([(mod(jl, 7), jl = 1, size(t))], shape(t))
  !$omp target teams distribute
  do ib = 1, 2
    !$omp parallel do private(at)
    do jl = 1, klon
      call column(klon, klev, jl, t(:, :, ib))
      at = jl
      call walk(klon, at, t(jl, 2, ib))
    end do
  end do
  print '(2f10.1)', sum(t(:, 1, :)), sum(t(:, 2, :))

  !$omp target teams distribute parallel do collapse(2) private(flux, small)
  do ib = 1, 2
    do jl = 1, klon
      flux(jl, -1) = ib
      do jk = 0, klev
        flux(jl, jk) = flux(jl, jk - 1) + jl
      end do
      do jk = 1, 3
        small(jl, jk) = flux(jl, jk) * t(jl, jk, ib)
      end do
      t(jl, 3, ib) = flux(jl, ubound(flux, 2)) + sum(small(jl, :))
    end do
  end do
  print '(f12.1)', sum(t(:, 3, :))
end program
