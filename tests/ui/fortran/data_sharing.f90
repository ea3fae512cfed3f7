module m
  type bag
    integer, allocatable :: items(:)
  end type
  type list
    type(list), allocatable :: next
    integer :: i
  end type
  !$omp declare reduction(first : bag : omp_out%items(1) = omp_in%items(1))
end module

subroutine s(a, n, whole, b, l, any, word, indices)
  use m
  integer :: a(n), whole(*), indices(2)
  type(bag) :: b
  type(list) :: l
  class(list) :: any
  character(4) :: word
  !$omp target update to(a(indices))
  !$omp target data use_device_addr(any)
  !$omp end target data
  !$omp target parallel firstprivate(whole)
  whole(1) = 0
  !$omp end target parallel
  !$omp target parallel reduction(first : b)
  b%items(1) = 0
  !$omp end target parallel
  !$omp target parallel firstprivate(l)
  l%next%i = 0
  !$omp end target parallel
  !$omp target parallel firstprivate(any)
  any%i = 0
  !$omp end target parallel
  !$omp target parallel private(b)
  !$omp single
  b%items(1) = 0
  !$omp end single copyprivate(b)
  !$omp end target parallel
  !$omp target
  select case (word(1:a(1)))
  case ('one')
    !$omp parallel
    a(1) = 1
    !$omp end parallel
  end select
  !$omp end target
end
