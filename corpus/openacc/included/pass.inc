      !$acc parallel loop
      do i = 1, size(a) ; a(i) = a(i) + i * pass ; end do
      ! Only the data region around the inclusion makes `last` the device's own.
      !$acc serial
      last = last + a(2)
      !$acc end serial
      if (pass == wp / 2) return
