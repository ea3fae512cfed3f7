#define X11(x) x x x x x x x x x x x
subroutine s
  !$omp barrier
  X11(X11(do;))
end
