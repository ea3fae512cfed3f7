! rex: -D1
      subroutine s(n)
c$omp target
  x   n = 1
c$omp end target
      end
