      real*8 slope, base, w(0:3)
      integer n
      common /line/ slope, base, w, n
c$omp declare target(/line/)
