! Inner loops that go on threads, at sizes that give a row part of a warp, a warp, or a block.
module nests
  implicit none
contains
  subroutine show(what, a)
    character(*), intent(in) :: what
    real(8), intent(in) :: a(:, :)
    integer :: i, j
    print '(a12, f18.3)', what, sum([((a(i, j)*(i + 3*j), i=1, size(a, 1)), j=1, size(a, 2))])
  end subroutine

  subroutine column(t, n, levels, i)
    integer, intent(in) :: n, levels, i
    real(8), intent(inout) :: t(n, levels)
    integer :: k
    do k = 2, levels
      t(i, k) = t(i, k) + t(i, k - 1)/2
    end do
  end subroutine

  subroutine run(n, m, a, b, t)
    integer, intent(in) :: n, m
    real(8) :: a(n, m), b(n, m), t(n, 3, m)
    real(8) :: s, top, total, work(n)
    integer :: i, j, k, count, starts(m + 1)

    b = reshape([(mod(7*k, 11) - 3, k=1, n*m)], [n, m])
    a = 1
    t = 1
    starts = [(1 + mod(5*j, n + 1), j=1, m + 1)]

    !$omp target teams distribute parallel do private(s)
    do j = 1, m
      s = a(1, j) + j
      do i = 1, n
        a(i, j) = a(i, j)*s + b(i, j)
      end do
      do i = 1, n
        b(i, j) = a(n + 1 - i, j)
      end do
      a(1, j) = -s
    end do
    call show('barriers', a + 2*b)

    total = 0
    !$omp target teams loop private(s, top, count) reduction(+: total)
    do j = 1, m
      s = 1
      top = -100
      count = 0
      !$omp loop reduction(+: s, total)
      do i = 1, n
        s = s + b(i, j)
        total = total + a(i, j)
      end do
      do i = 1, n
        if (a(i, j) > top) top = a(i, j)
        if (b(i, j) > 3) count = count + 1
      end do
      total = total + count
      a(:, j) = a(:, j) + s - top
    end do
    call show('reductions', a + total)

    !$omp target teams distribute private(s)
    do j = 1, m
      s = 0
      !$omp simd reduction(+: s)
      do i = starts(j), min(starts(j + 1), n)
        s = s + b(i, j)
      end do
      if (s > 4) a(n, j) = s
    end do
    call show('ragged', a)

    !$omp target teams distribute parallel do private(work, s)
    do j = 1, m
      do i = 1, n
        s = b(i, j)/4
        work(i) = s
      end do
      do i = 2, n
        a(i, j) = work(i) - work(i - 1) + s
      end do
    end do
    call show('team', a)

    !$omp target teams loop private(s)
    do i = 1, n
      s = 0
      !$omp loop reduction(+: s)
      do j = 1, m
        s = s + b(i, j)
      end do
      a(i, 1) = s
    end do
    call show('across', a)

    !$omp target teams distribute thread_limit(48)
    do j = 1, m
      k = min(n, 2*j)
      !$omp loop bind(thread)
      do i = 1, k
        call column(t(:, :, j), n, 3, i)
      end do
    end do
    call show('columns', t(:, 3, :))

    do k = 1, 2
      count = 2
      !$omp target teams distribute parallel do
      do j = 1, m
        do i = 2, n
          t(i, count, j) = t(i - 1, k, j) + 1
        end do
      end do
      call show('levels', t(:, 2, :))
    end do
  end subroutine
end module

program main
  use nests
  implicit none
  integer, parameter :: sizes(2, 4) = reshape([1, 3, 5, 40, 32, 2, 150, 3], [2, 4])
  integer :: k
  do k = 1, size(sizes, 2)
    block
      real(8) :: a(sizes(1, k), sizes(2, k)), b(size(a, 1), size(a, 2)), t(size(a, 1), 3, size(a, 2))
      call run(size(a, 1), size(a, 2), a, b, t)
    end block
  end do
end program
