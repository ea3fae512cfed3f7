subroutine s(a, n, object, text, x)
  use iso_fortran_env
  type pair
    integer :: i, j
  end type
  integer :: a(n), shared[*]
  integer, allocatable :: b(:)
  class(pair) :: object
  type(pair) :: plain
  character(*) :: text
  logical :: quiet
  !$omp target
  allocate(b(n))
  select type (object)
  end select
  read *, n
  sync all
  pause
  stop 1, quiet=quiet
  a(1) = shared[2]
  a(1) = shared
  a(1) = 4habcd
  call s(*10)
10 do x = 1, 2
  end do
  do i = 1, n, 0
  end do
  write (7, *) n
  write (*, *, iostat=i) n
  write (*, '(i0)', advance=text) n
  print *, plain
  print 20, n
  print x, n
  print '(ex20.4)', x
  print *, (i, x, i = 1, n)
  call random_number(x)
  x = real(1.0_16 * x)
  a(1) = 1 +
  end if
  assign 10 to i
  a(1) = 'unclosed
  select case (n)
  type is (pair)
  end select
  !$omp end target
end

subroutine declarations(n)
  !$omp target
  block
    integer :: local
    integer, allocatable :: grown(:)
    !$omp allocate(local)
    grown = [1]
  end block
  !$omp end target
end
