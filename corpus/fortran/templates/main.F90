! Text that is included many times, under other macros and kinds, and loops that share their lines.
module by_macro
  implicit none
contains
#define NAME fill_single
#define TYPE real(4)
#define STEP 1
#include "parts/fill.inc"
#define NAME fill_long
#define TYPE integer(8)
#define STEP 3
#define ON_HOST
#include "parts/fill.inc"
#undef ON_HOST
#define NAME fill_double
#define TYPE real(8)
#define STEP 2
#include "parts/fill.inc"
end module

module single
  integer, parameter :: wp = 4
  include 'scale.inc'
end module

module double
  integer, parameter :: wp = 8
  include 'scale.inc'
end module

program main
  use by_macro
  use single, only: scale_single => scale
  use double, only: scale_double => scale
  implicit none
  real(4) :: s(6)
  real(8) :: d(6), grid(3, 2, 4)
  integer(8) :: n(6)
  integer :: i, j, k, counts(2)
  call fill_single(s) ; call fill_double(d) ; call fill_long(n)
  call scale_single(s) ; call scale_double(d) ; call scale_double(d)
  print '(6f8.2)', s, d
  print '(6i8)', n

  grid = 1 ; do k = 2, 4 ; if (k /= 3) then
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, 2 ; do i = 1, 3
      grid(i, j, k) = grid(i, j, k - 1) + i ; enddo ; enddo ; else ; do concurrent (j = 1:2, i = 1:3)
      grid(i, j, k) = 2 * grid(i, j, k - 1) ; enddo ; endif ; print '(f8.2)', sum(grid) ; enddo
  do concurrent (i = 1:3) ; grid(i, 1, 1) = i ; enddo ; do concurrent (i = 1:3) ; grid(i, 2, 1) = -i ; enddo
  print '(6f8.2)', grid

  counts = 0
  call count_twice(counts)
  print '(2i4)', counts
end program
