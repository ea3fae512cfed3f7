module settings
  logical, parameter :: wide = .true., never = .false.
contains
  subroutine add(a, n)
    integer :: a(:), n, i
    !$omp declare target
    !$omp metadirective when(user={condition(n > 2)}: simd)
    do i = 1, size(a)
      a(i) = a(i) + n
    end do
  end subroutine
end module

program variants
  use omp_lib
  use settings
  implicit none
  integer :: a(4), i, mode, last
  logical :: on_host(4)

  do mode = 1, 3
    last = 0
#ifndef SERIAL
    !$omp metadirective &
    !$omp when(user={condition(mode == 1)}: target teams loop map(from: on_host)) &
    !$omp when(user={condition(mode == 2 .and. .not. never)}: parallel do lastprivate(last))
#endif
    cells: do i = 1, 4
      on_host(i) = omp_is_initial_device()
      if (i == 2) cycle cells
      last = i
    end do cells
    print '(4l1, i2)', on_host, last
  end do

  !$omp target map(from: a)
  !$omp metadirective when(user={condition(wide)}: teams distribute) otherwise(parallel do)
  do i = 1, 4
    a(i) = i
  end do
  !$omp end target

  do mode = 2, 3
    !$omp begin metadirective when(user={condition(mode > 2)}: target data map(a))
    !$omp target
    !$omp metadirective when(user={condition(mode == 2)}: parallel do) otherwise(simd)
    do i = 1, 4
      a(i) = 2 * a(i)
    end do
    call add(a, mode)
    !$omp end target
    print '(4i3)', a
    !$omp end metadirective
  end do
  print '(4i3)', a
end program
