c$omp target teams distribute parallel do
      do i = 1, 2
        n(i) = n(i) + i; end
     &  do; n(2) =
     &  n(2) + 1
