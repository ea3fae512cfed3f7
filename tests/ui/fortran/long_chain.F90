! Each procedure calls the one before it.
#define ONE(p, q) subroutine p; call q; end;
#define FOUR(p, q) ONE(p/**/a, q) ONE(p/**/b, p/**/a) ONE(p/**/c, p/**/b) ONE(p, p/**/c)
#define SIXTEEN(p, q) FOUR(p/**/e, q) FOUR(p/**/f, p/**/e) FOUR(p/**/g, p/**/f) FOUR(p, p/**/g)
#define MANY(p, q) SIXTEEN(p/**/h, q) SIXTEEN(p/**/i, p/**/h) SIXTEEN(p/**/j, p/**/i) SIXTEEN(p, p/**/j)
subroutine last
end
MANY(w, last) MANY(x, w) MANY(y, x) MANY(z, y)

subroutine start
  !$omp target
  call z
  !$omp end target
end
