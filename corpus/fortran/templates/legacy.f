      subroutine count_twice(n)
      integer n(2), i
      include 'count.inc'
      n(1) = 10 * n(1)
      include 'count.inc'
      do 10 k = 1, 2
      n(1) = n(1) + k
      do 10, j = 1, 3
c$omp target teams distribute parallel do
      do 10 i = 1, 2
   10 n(i) = n(i) + j * k
      end
