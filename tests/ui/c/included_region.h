#pragma omp target map(from : a[0 : n])
#ifdef CLEARS
a[0] = 0;
#else
a[0] = 1;
#endif
