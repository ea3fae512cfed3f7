subroutine open_if(n)
  if (n > 0) then
end

subroutine open_where(a)
  where (a > 0)
end

subroutine open_do(n)
  do i = 1, n
end

subroutine open_forall(n)
  forall (i = 1:n)
end

subroutine open_block
  block
end

subroutine open_associate(n)
  associate (m => n)
end

module m
  type pair
    integer :: i
end module

subroutine uses(p)
  use m
  type(pair) :: p
  !$omp target
  p%i = 1
  !$omp end target
end

subroutine all(n, a)
  !$omp target
  call open_if(n)
  call open_where(a)
  call open_do(n)
  call open_forall(n)
  call open_block
  call open_associate(n)
  !$omp end target
end
