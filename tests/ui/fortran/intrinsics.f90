subroutine s(a, grid, n, x, flag, dims)
  use omp_lib
  use ieee_arithmetic
  integer :: a(3), grid(2, 2), dims(n)
  logical :: flag
  type(ieee_class_type) :: class
  !$omp target
  x = sqrt(flag)
  x = sqrt(y=1.0)
  n = mod(n)
  n = max(n)
  n = int(x, kind=n)
  n = sum(n)
  n = size(grid, 3)
  n = dot_product(a, [1, 2])
  grid = reshape(a, dims)
  x = real(z'3f800000')
  n = omp_get_thread_num(1)
  n = omp_get_num_places()
  flag = ieee_support_nan(x)
  class = ieee_quiet_nan
  n = selected_real_kind(n)
  !$omp end target
end
