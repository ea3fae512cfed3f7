! Constructs in included text, under the data regions of the text that includes it.
module sums
  implicit none
contains
  subroutine add_single(a, last)
    integer, parameter :: wp = 4
    include 'body.inc'
  end subroutine

  subroutine add_double(a, last)
    integer, parameter :: wp = 8
    include 'body.inc'
  end subroutine
end module

program main
  use sums
  implicit none
  real(4) :: s(4) = 1, s_last = 0
  real(8) :: d(4) = 2, d_last = 0
  call add_single(s, s_last) ; call add_double(d, d_last)
  print '(5f8.2)', s, s_last, d, d_last
end program
