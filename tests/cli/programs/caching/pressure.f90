! Three arrays of 24 MiB take turns on a device that has 64 MiB left. A callee then stops the program.
module arrays
  implicit none
  integer(1) :: a(24*2**20), b(24*2**20), c(24*2**20)
contains
  subroutine add(from, to, step)
    integer(1) :: from(:), to(:)
    integer :: step
    if (step == 3) stop
    !$omp target
    to(9) = to(9) + from(9) + 1_1
    !$omp end target
  end subroutine

  subroutine last_words() bind(c)
    print '(3i3)', a(9), b(9), c(9)
  end subroutine
end module

program main
  use arrays
  interface
    subroutine prepare() bind(c)
    end subroutine
  end interface
  call prepare()
  do i = 1, 3
    call add(a, b, i)
    call add(b, c, i)
    call add(c, a, i)
  end do
end program
