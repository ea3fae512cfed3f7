#define IS_THERE(x) present(x)
subroutine inquire(b, p)
  real, allocatable, target :: a(:)
  real, optional, target :: b(3)
  real, pointer :: p(:)
  allocate (a(3))
  !$omp target data map(a, b, p) use_device_addr(a, b, p)
  print *, allocated(a), present(b), associated( &
    p)
  print *, allocated( &
    a)
  print *, IS_THERE(b)
  !$omp end target data
end subroutine
