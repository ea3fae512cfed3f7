module m
  !$omp requires atomic_default_mem_order(seq_cst) unified_address
  type t
    integer :: i
  end type
  integer :: scale
  logical :: flag
  !$omp declare reduction(scaled : integer : omp_out = omp_out + scale * omp_in)
  !$omp declare reduction(bare : integer : omp_out)
  !$omp declare reduction(jump : integer : goto 10)
contains
  subroutine fast
  end subroutine
  subroutine dynamic
    !$omp declare variant(fast) match(user = {condition(flag)})
  end subroutine
  subroutine adjusted
    !$omp declare variant(fast) match(device = {kind(gpu)}) append_args(interop(target))
  end subroutine
  subroutine chooses
    !$omp metadirective when(device = {kind(gpu)} : barrier) otherwise(flush)
  end subroutine
end module

subroutine s(n)
  use m
  !$omp target
  call dynamic
  !$omp end target
  !$omp target
  call adjusted
  !$omp end target
  !$omp target
  call chooses
  !$omp end target
  !$omp target parallel reduction(scaled : n)
  !$omp end target parallel
  !$omp target parallel reduction(bare : n)
  !$omp end target parallel
  !$omp target parallel reduction(jump : n)
  !$omp end target parallel
  !$omp metadirective when(user = {condition(flag)} : target loop)
  do 10 i = 1, 2
    n = i
10 continue
end

subroutine mapper(n)
  !$omp declare mapper(integer :: i) map(i)
  !$omp target update to(n)
end
