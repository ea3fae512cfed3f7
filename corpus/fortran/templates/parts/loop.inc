#ifndef ON_HOST
    !$omp target teams distribute parallel do map(from: a)
#endif
    do i = 1, size(a) ; a(i) = i * STEP ; end do ; a(1) = -a(size(a))
