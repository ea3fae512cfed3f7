      subroutine setup(s)
      include 'line.h'
      real*8 s
      slope = s
c$omp target update to(slope)
      end
      subroutine fetch(k)
      include 'line.h'
c$omp target update from(/line/)
      k = n
      end
      block data
      include 'line.h'
      data slope, base, w, n /0d0, 1d0, 4*5d0, 0/
      common /other/ u, v(3)
      data u, v /2., 1., 2., 3./
      end
