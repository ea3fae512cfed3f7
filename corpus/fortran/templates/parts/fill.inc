  subroutine NAME(a)
    TYPE, intent(out) :: a(:)
    integer :: i
#include "loop.inc"
  end subroutine
#undef NAME
#undef TYPE
#undef STEP
