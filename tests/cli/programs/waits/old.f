      SUBROUTINE OLD(N)
      USE KERNELS
      SQ(Y) = Y * Y
      DO 10 I = 1, N
        IF (OFF .AND. N .GT. 0 .AND. N .LT. 1000 .AND. I .GT. 00000000)C
     &ALL CPU_TIME(T)
        IF (OFF)
     &    CALL CPU_TIME(T)
        IF (OFF) GO TO 20
        CALL BUMP
   10 CONTINUE
      T = SQ(2.0)
      IF (N .GT. 0) GO TO 30
   20 RETURN
   30 END
