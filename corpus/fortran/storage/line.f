      real*8 function online(k)
      real*8 c(6)
      common /line/ c, m
c$omp declare target(/line/)
      common /other/ q(4)
      common z, iz
      online = c(1)*k + c(2) + c(6) + q(3) + iz
      end
      subroutine count
      include 'line.h'
      n = n + 1
      w(3) = w(3) + 1
      end
      subroutine blank
      common zz, j
      j = 100
      end
