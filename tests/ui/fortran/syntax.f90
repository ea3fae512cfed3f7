subroutine statements(a, n)
  integer :: a(n)
  !$omp target
  go to -1
  go to n
  a = [(1, 2, 3)]
  n = 1000000000000000000000000000000000000000
  n = int(b'102')
  forall (n > 0) a(1) = 0
  do concurrent (i = 1:n) reduce(-: n)
  end do
  select case (n)
  case (*10)
  end select
  if ('a') 10, 10, 10
10 continue
  & n = 1
  include 'absent.inc'
  !$omp end target
end

subroutine declarations(n)
  integer :: a()
  namelist // x
  enum, bind(c)
    enumerator :: red = 1 +
    enumerator :: green
  end enum
  !$omp target
  n = a(1)
  n = x
  n = green
  !$omp end target
end

!$omp target update to(n)

subroutine letters(n)
  implicit real (1-9)
  !$omp target
  n = real
  n = 1 + &
  include 'absent.inc'
  2
  !$omp end target
end
