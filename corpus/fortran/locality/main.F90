! The locality of `do concurrent`, which the host compiler need not know, on the device and the host.
#define REDUCE(x) reduce(x)
program locality
  use columns
  use omp_lib
  implicit none
  real(8) :: a(20, 30), rows(30), low, total, part
  integer :: i, j, pass, wrong
  a = reshape([(dble(i), i = 600, 1, -1)], shape(a))
  wrong = 0
  do pass = 1, 2
    if (pass == 2) call omp_set_default_device(omp_get_initial_device())
    low = 1d9; total = 0; part = -1
    if (pass > 0) goto 10
    total = 1
10  do concurrent (j = 1:30, i = 1:20) REDUCE(min: low) &
#ifdef REDUCE
      REDUCE(+: total)
#endif
      low = min(low, a(i, j)); total = total + a(i, j)
    end do
    if (low /= 1 .or. total /= 180300) wrong = wrong + 1

    outer: do concurrent (j = 1:30) local(part)
      part = 0
      do concurrent (i = 1:20) reduce(+: part); part = part + a(i, j); end do
      rows(j) = part
    end do outer
    if (part /= -1 .or. any(rows /= sum(a, 1))) wrong = wrong + 10

    !$omp target teams distribute parallel do
    do j = 1, 30
      do concurrent (i = 1:20) local(part)
        part = weighted(a(i:i, j))
        if (i == 2) rows(j) = part
      end do
    end do
    if (part /= -1 .or. any(rows /= 3 * a(2, :) + 14)) wrong = wrong + 100
  end do
  print '(i0, a)', wrong, ' wrong'
end program locality
