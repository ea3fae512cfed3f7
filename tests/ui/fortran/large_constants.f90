module large
  type row
    integer :: a(2000) = 1
    integer :: b = 2
  end type
  type table
    type(row) :: rows(2000)
  end type
  type(table) :: tables(3)
  !$omp declare target(tables)
end

subroutine s(n)
  use large
  !$omp target map(n)
  n = tables(1)%rows(1)%b
  !$omp end target
end
