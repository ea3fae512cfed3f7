c Each unit has its own names and divisions for a common block.
      subroutine commons
      real*8 r(10), online
      common /other/ x, y, z, zz
      call blank
      do it = 1, 2
      call setup(2d0*it)
      z = z + 1
c$omp target
      call count
c$omp end target
c$omp target teams loop
      do k = 1, 10
        r(k) = online(k) + y
      end do
      do k = 1, 10
        if (r(k) .ne. 2*it*k + 1 + 5 + it + 2 + it + 100 + 1) stop 1
      end do
      end do
      call fetch(k)
      if (k .ne. 2) stop 2
      end
