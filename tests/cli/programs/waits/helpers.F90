module helpers
  implicit none
  real :: x = 1
  type ending
    integer :: n
  contains
    procedure, nopass :: act => tick
    final :: finish
  end type
  interface operator(.at.)
    module procedure now
  end interface
contains
  subroutine tick()
    call cpu_time(x)
  end subroutine

  real function now(y)
    real, intent(in) :: y
    call cpu_time(now)
    now = now + y
  end function

  subroutine finish(it)
    type(ending), intent(inout) :: it
    call tick()
    it%n = 0
  end subroutine

  subroutine arithmetic()
    x = sqrt(abs(x))
#ifdef TIMED
    call tick()
#endif
  end subroutine
end module
