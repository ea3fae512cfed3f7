module types
  type parameterized(k)
    integer, len :: k
    integer :: i
  end type
  type node
    integer :: i
  end type
  type holder
    class(node), allocatable :: any
    character(:), allocatable :: text
    real(16), allocatable :: wide
    procedure(), pointer, nopass :: action
    integer, allocatable :: items(:)
  end type
  type bag
    integer, allocatable :: items(:)
  end type
  type strange
    integer, odd :: i
  end type
  type distributed
    integer, allocatable :: i[:]
  end type
  type sized
    integer :: row(nint(log(-1.0)))
  end type
end module

subroutine s(n, anything, any_rank, nodes)
  use types
  class(*) :: anything
  integer :: any_rank(..)
  class(node) :: nodes(:)
  type(parameterized(1)) :: p
  type(holder) :: h, g
  type(bag) :: filled
  type(strange) :: odd
  type(distributed) :: spread
  type(sized) :: table
  real, parameter :: special = log(-1.0)
  integer, parameter :: first = second, second = first
  integer, parameter :: valueless
  integer(nint(log(-1.0))) :: unknown_kind
  pointer (address, cray)
  !$omp target
  n = storage_size(anything)
  n = size(any_rank)
  n = nodes(1)%i
  n = p%i
  n = h%any%i
  n = len(h%text)
  n = h%wide
  call h%action
  h = g
  filled = bag([1])
  n = odd%i
  n = spread%i
  n = table%row(1)
  n = special
  n = first
  n = valueless
  n = unknown_kind
  n = cray
  !$omp end target
  select rank (any_rank)
  rank (1)
    !$omp target
    n = any_rank(1)
    !$omp end target
  end select
end

subroutine dynamic_type(n, p, q)
  use types
  class(node), pointer :: p, q
  !$omp target
  p => q
  p = q
  n = storage_size(p)
  !$omp end target
end
