! The device's copy of a bound decides, where it has one.
program mapped_bounds
  use tiles
  implicit none
  integer :: lo(2) = [2, 3], hi(2) = [40, 9], step = 1
  type(box) :: extra = box([0, 1])

  call show
  !$omp target enter data map(to: hi)
  hi = [3, 4]
  call show
  !$omp target exit data map(delete: hi)
  call show
  !$omp target enter data map(to: step, extra)
  step = 50
  extra%margin = -5
  call show
contains
  subroutine show
    integer :: cells(300, 12)
    cells = 0
    call mark(cells, lo, hi, step, extra)
    print '(i0)', sum(cells)
  end subroutine
end program
