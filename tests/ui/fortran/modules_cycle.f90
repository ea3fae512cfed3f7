module a
  use b
end module
module b
  use a
end module
subroutine s(i)
  use a
  !$omp target
  i = k
  !$omp end target
end
