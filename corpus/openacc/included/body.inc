    real(wp), intent(inout) :: a(:), last
    integer :: i, pass
    !$acc data copy(a, last)
    do pass = 1, 5
      include 'pass.inc'
    end do
    !$acc end data
