subroutine ends(i)
  !$omp end target
  !$omp target teams loop
  i = 1
  !$omp atomic
  !$omp atomic capture
  j = i
  i = i + 1
  !$omp target
end

subroutine names
  !$omp critical (one)
  !$omp end critical (other)
end

subroutine jumps(a, n)
  integer :: a(n)
  !$omp target
  goto 10
  !$omp end target
10 goto 20
  !$omp target
20 a(1) = 0
  !$omp end target
  !$omp target
  return
  !$omp end target
  do i = 1, n
    !$omp target
    cycle
    !$omp end target
    !$omp target
    exit
    !$omp end target
  end do
  !$omp target teams loop
  do i = 1, n
    exit
  end do
end

subroutine loops(a, n)
  integer :: a(n)
  !$omp target teams loop collapse(2)
  do i = 1, n
    a(i) = 0
  end do
  !$omp target teams loop
  do while (a(1) > 0)
  end do
  !$omp target
  !$omp acme turbo
  !$omp atomic
  a(1) = n
  !$omp end target
end

subroutine placement(a, n)
  integer :: a(n)
  do 10 &
    , j = 1, n
    !$omp target teams loop
    do 10 i = 1, n
10 a(i) = j
  !$omp target teams loop
  do i = 1, n
  end do; &
  a(1) = 0
end
