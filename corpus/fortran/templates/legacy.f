      subroutine count_twice(n)
      integer n(2), i
      include 'count.inc'
      n(1) = 10 * n(1)
      include 'count.inc'
      end
