#define UNUSED
subroutine s(a, b, n)
  real :: a(1), b(n)
  !$omp taget
  !$acc kernels
  !$omp target
  a(n) = 0
  !$omp end target
  !$omp target enter data map(to: b)
  do concurrent (i = 1:n)
    b(i) = 0
  end do
end
