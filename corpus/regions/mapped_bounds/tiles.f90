module tiles
  implicit none
  type box
    integer :: margin(2)
  end type
contains
  subroutine mark(cells, lo, hi, step, extra)
    integer, intent(inout) :: cells(:, :)
    integer, intent(in) :: lo(2), hi(2), step
    type(box), intent(in) :: extra
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2) map(to: step)
    do j = lo(2), hi(2) + extra%margin(2)
      do i = lo(1), 7*hi(1), step
        cells(i, j) = cells(i, j) + 1
      end do
    end do
  end subroutine
end module
