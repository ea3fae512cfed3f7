! rex: --offload-do-concurrent
subroutine s(a, n, total, work)
  real :: a(n), work(n)
  do concurrent (i = 1:n)
    total = total + a(i)
  end do
  do concurrent (i = 1:n) local_init(total)
    total = a(i)
  end do
  a = 0; do concurrent (i = 1:n)
    a(i) = 0
  end do; &
  a = 1
  !$omp target
  do concurrent (i = 1:n) local(work)
    work(i) = 0
  end do
  !$omp end target
end

pure subroutine inside_pure(a, n)
  integer, intent(in) :: n
  real, intent(out) :: a(n)
  do concurrent (i = 1:n)
    a(i) = 0
  end do
end
