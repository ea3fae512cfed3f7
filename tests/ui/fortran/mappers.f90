module m
  type bag
    integer, allocatable :: items(:)
  end type
  !$omp declare mapper(bag :: b) map(b%items)
  type list
    type(list), allocatable :: next
    type(bag) :: held
  end type
end module

subroutine s(l)
  use m
  type(list) :: l
  !$omp target enter data map(to: l)
end
