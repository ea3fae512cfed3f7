C     Implicit typing, common blocks, data statements, statement
C     functions, sequence association and old branches.
      PROGRAM LEGACY
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (N = 4, HALF = 0.5D0)
      DIMENSION A(N, N), B(N)
      COMMON /STATE/ SCALE, KOUNT(N)
      POLY(X) = SCALE * X * X + HALF
      SCALE = 3
      DO 10 J = 1, N
      KOUNT(J) = 0
      DO 10 I = 1, N
   10 A(I, J) = I - J
C$OMP TARGET TEAMS DISTRIBUTE PARALLEL DO MAP(TOFROM: /STATE/)
C$OMP&  MAP(FROM: B)
      DO 20 J = 1, N
        CALL SIGNS(A(1, J), N, J)
        B(J) = POLY(TOTAL(N, A(1, J)))
   20 CONTINUE
      PRINT '(4F10.2, 4I3)', B, KOUNT
      END

      SUBROUTINE SIGNS(V, M, ICOL)
      DOUBLE PRECISION V(*), FACTOR
      COMMON /STATE/ FACTOR, NZERO(4)
      DO 40 I = 1, M
        IF (V(I)) 10, 20, 30
   10   V(I) = -V(I) * FACTOR
        GO TO 40
   20   NZERO(ICOL) = NZERO(ICOL) + I
   30   GO TO (40, 35), I
        V(I) = V(I) + 1
   35   V(I) = 2 * V(I)
   40 CONTINUE
      END

      DOUBLE PRECISION FUNCTION TOTAL(M, V)
      REAL*8 V(M), W(4)
      DATA (W(I), I = 1, 3) / 2*0.25D0, 0.5 /, W(4) / 1.D0 /
      TOTAL = 0
      DO 10 I = 1, M
   10 TOTAL = TOTAL + DABS(W(I) * V(I))
      RETURN
      END
