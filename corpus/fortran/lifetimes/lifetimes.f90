! Data that is swapped, reallocated or left behind between launches.
program lifetimes
  use tables
  implicit none

  type holder
    integer, pointer :: p(:, :) => null()
    integer, allocatable :: a(:)
  end type holder

  integer :: how, values(3)

  !GCC$ unroll 2
  do how = 1, 4
    values = how
    call leave(values, how)
    ! This would show a copy that the region had left on the device.
    values = 2 * values
    !$omp target map(tofrom: values)
    values = values + 1
    !$omp end target
    print '(*(i6))', values
  end do
  call swap_pointers()
  call reallocate()
  call hidden(-2, 1)
  call hidden(5, 10)
  call private_status(.false.)
  call private_status(.true.)
  call overlaid()

contains

  subroutine leave(v, how)
    integer, intent(inout) :: v(:)
    integer, intent(in) :: how

    !$omp target data map(tofrom: v)
    !$omp target
    v = v + 10
    !$omp end target
    if (how == 1) return ! at once
    !$omp target data map(to: how)
    if (how == 2) then
      return
    end if
    !$omp target
    v = v + 100
    !$omp end target
    if (how == 4) goto 10
    if (how > 0) &
      return
10  continue
    !$omp end target data
    !$omp end target data
    v = -v
  end subroutine leave

  ! A private copy is allocated only if its original is.
  subroutine private_status(wanted)
    logical, intent(in) :: wanted
    integer, allocatable :: work(:), scalar
    logical :: status(2, 3)
    integer :: i

    if (wanted) allocate (work(4), scalar)
    !$omp target teams distribute parallel do private(work, scalar) map(from: status)
    do i = 1, 3
      status(1, i) = allocated(work)
      status(2, i) = allocated(scalar)
    end do
    print '(*(l2))', status
  end subroutine private_status

  subroutine swap_pointers()
    integer, allocatable, target :: wide(:, :), tall(:, :)
    integer, pointer :: p(:, :), q(:, :), other(:, :)
    type(holder) :: h
    integer :: pass, i, j, seen(6)

    allocate (wide(-1:3, 2), tall(0:1, 4:7), source=0)
    p => wide
    q => tall
    !$omp target data map(tofrom: wide, tall)
    do pass = 1, 4
      h%p => q
      !$omp target teams distribute parallel do collapse(2)
      do j = lbound(p, 2), ubound(p, 2)
        do i = lbound(p, 1), ubound(p, 1)
          p(i, j) = p(i, j) + pass * (i + 10 * j)
        end do
      end do
      !$omp target map(from: seen)
      seen = [lbound(p), lbound(h%p), size(h%p), sum(h%p)]
      !$omp end target
      print '(*(i6))', seen
      other => p
      p => q
      q => other
      if (pass == 2) p(7:, -3:) => wide(3:-1:-2, :)
    end do
    !$omp end target data
    print '(*(i6))', wide, tall
  end subroutine swap_pointers

  subroutine reallocate()
    integer, allocatable :: a(:), grown(:)
    type(holder) :: h
    integer :: pass, i, seen(4)

    a = [1]
    do pass = 1, 3
      allocate (grown(-pass:pass), source=sum(a))
      call move_alloc(grown, a)
      h%a = [a, pass]
      !$omp target enter data map(to: a)
      !$omp target teams distribute parallel do
      do i = lbound(a, 1), ubound(a, 1)
        a(i) = a(i) + i * h%a(size(h%a))
      end do
      !$omp target map(from: seen)
      seen = [lbound(a), ubound(a), size(h%a), a(pass)]
      !$omp end target
      !$omp target exit data map(from: a)
      print '(*(i6))', seen, a
    end do
  end subroutine reallocate

  subroutine hidden(first, last)
    integer, intent(in) :: first, last
    integer :: i, found(0:3)

    call load(first, last)
    call bump_all()
    !$omp target teams distribute parallel do
    do i = 0, 3
      found(i) = lookup(i)
      call bump(i)
    end do
    print '(*(i6))', found
    call unload()
  end subroutine hidden

  subroutine overlaid()
    integer :: i, seen(2)

    grid = reshape([(i, i = 1, 6)], shape(grid))
    !$omp target update to(grid)
    !$omp target map(from: seen)
    corner = 10 * flat(1)
    grid(2, 2) = grid(2, 3) + 1
    seen = flat(2:4:2)
    !$omp end target
    !$omp target update from(flat)
    print '(*(i6))', seen, grid
  end subroutine overlaid

end program lifetimes
