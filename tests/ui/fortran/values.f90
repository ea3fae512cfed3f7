module things
  type base
    integer :: i
  contains
    procedure :: set
    generic :: assignment(=) => set
  end type
  type outer
    type(base) :: inner
  end type
  integer :: length
  integer :: varying(length)
  !$omp declare target(varying)
contains
  subroutine set(a, b)
    class(base), intent(out) :: a
    type(base), intent(in) :: b
  end
  function place(a)
    integer, target :: a
    integer, pointer :: place
    place => a
  end
  integer function same(n)
    same = n
  end
  subroutine wide(x)
    real(16), optional :: x
  end
end

subroutine values(a, n, x, y)
  use things, only: outer, place, same, varying, wide, absent
  integer, target :: a(n)
  type(outer) :: x, y
  integer, parameter :: called = same(2)
  !$omp target
  x = y
  place(a(1)) = 1
  a(1) = called
  a(1) = varying(1)
  a(1) = absent
  a = sqrt(a)
  !$omp end target
  !$omp target
  call wide()
  !$omp end target
  !$omp target
  where (a > 0)
    forall (i = 1:n) a(i) = 1
  end where
  !$omp end target
end

subroutine ranks(a)
  integer :: a(3)
  select rank (b => a)
  rank (1)
    !$omp target
    b(1) = 0
    !$omp end target
  end select
end

subroutine handles(n)
  use mpi_f08
  type group
    type(mpi_comm) :: communicator
  end type
  type(group) :: own
  !$omp target
  n = own%communicator%mpi_val
  !$omp end target
end

subroutine procedures(n)
  !$omp target
  call alternate(n)
  call entries
  call chooses(n)
  !$omp end target
end

subroutine alternate(*)
end

subroutine entries
  entry second
end

subroutine chooses(n)
  !$omp metadirective when(user={condition(n > 0)}: simd)
  do 10 i = 1, n
10 continue
end

subroutine copies(n)
  type bag
    integer, allocatable :: held(:)
  end type
  type(bag) :: bags(2)
  !$omp target map(n)
  n = size(pack(bags, [n > 0, n > 1]))
  !$omp end target
end
