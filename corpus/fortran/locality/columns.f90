module columns
  implicit none
  type tally
    integer :: seen = 5
  end type
contains
  pure real(8) function weighted(column) result(total)
    real(8), intent(in) :: column(:)
    real(8) :: pair(0:1), scale
    type(tally) :: own
    total = 0; scale = 2; pair = 7; own%seen = 0
    do concurrent (integer(8) :: k = 1:size(column)) local(pair, own) local_init(scale) &
        ! A comment between the lines of a header.
        reduce(+: total) shared(column) default(none)
      pair = [column(k), real(own%seen, 8)]
      own%seen = 1
      scale = scale + 1
      total = total + scale * pair(0) + pair(1)
    end do
    total = total + scale + pair(1) + own%seen
  end function
end module
