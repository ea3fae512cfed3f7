#define X11(x) x x x x x x x x x x x
subroutine s(n)
  !$omp target
  n = X11(X11(X11(1 +))) 1
  n = X11(X11(X11(1 **))) 1
  if (n == 0) then; X11(X11(X11(else if (n == 1) then;))) end if
  !$omp end target
end
