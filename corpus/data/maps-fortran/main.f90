! Map types, sections, strided and absent arguments, and device addresses.
module cases
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none
  integer :: failures = 0
  integer :: counter = 10
  real, allocatable :: weights(:)
  !$omp declare target(counter, weights)

contains

  subroutine check(name, holds)
    character(*), intent(in) :: name
    logical, intent(in) :: holds
    print '(3a)', name, ': ', trim(merge('ok   ', 'WRONG', holds))
    if (.not. holds) failures = failures + 1
  end subroutine

  subroutine counts()
    integer, allocatable :: a(:), unused(:)
    integer :: size, kind
    allocate (a(-1:4), source=1)
    size = 4
    kind = 2
    !$omp target enter data map(to: a, unused)
    a = 100
    !$omp target teams distribute parallel do
    do kind = -1, size
      a(kind) = a(kind) + kind
    end do
    call check('a held mapping copies nothing', all(a == 100))
    !$omp target update from(a(0:4:2))
    call check('strided update', all(a == [100, 1, 100, 3, 100, 5]))
    !$omp target exit data map(from: a, unused)
    call check('the last reference copies', all(a == [0, 1, 2, 3, 4, 5]))
  end subroutine

  subroutine sections()
    integer :: grid(3, 0:3), i
    grid = 0
    !$omp target data map(from: grid(:, 1:2))
    !$omp target teams distribute parallel do
    do i = 1, 3
      grid(i, 1) = i
      grid(i, 2) = -i
    end do
    !$omp end target data
    call check('columns', sum(abs(grid)) == 12 .and. grid(3, 2) == -3)
  end subroutine

  subroutine fill(row, extra)
    integer, intent(out) :: row(:)
    integer, intent(in), optional :: extra(:)
    integer :: i
    !$omp target teams distribute parallel do map(from: row) map(to: extra)
    do i = 1, size(row)
      row(i) = i
      if (present(extra)) row(i) = row(i) + extra(i)
    end do
  end subroutine

  subroutine arguments()
    integer :: grid(3, 3)
    grid = 7
    call fill(grid(1, :))
    call fill(grid(3, 3:1:-1), [10, 20, 30])
    call check('strided arguments', all(reshape(grid, [9]) == [1, 7, 33, 2, 7, 22, 3, 7, 11]))
  end subroutine

  subroutine add(x, y, n)
    integer :: x(*), y(*), n, i
    !$omp target teams distribute parallel do map(tofrom: y(1:n)) map(to: x(1:n))
    do i = 1, n
      y(i) = y(i) + x(i)
    end do
  end subroutine

  subroutine aliases()
    integer, target :: a(3)
    integer, pointer :: p(:)
    a = [1, 2, 3]
    p => a
    call add(p, a, 3)
    call check('one array as two items', all(a == [2, 4, 6]))
  end subroutine

  real function weighted(i)
    integer, intent(in) :: i
    !$omp declare target
    counter = counter + 1
    weighted = weights(i) * counter
  end function

  subroutine globals()
    real :: result
    allocate (weights(5:6), source=2.0)
    !$omp target enter data map(to: weights)
    !$omp target map(from: result)
    result = weighted(6)
    !$omp end target
    !$omp target update from(counter)
    !$omp target exit data map(delete: weights)
    call check('declare target', nint(result) == 22 .and. counter == 11)
  end subroutine

  subroutine addresses()
    integer(c_int), target :: a(2:4), copy(3)
    integer :: status
    a = [1, 2, 3]
    !$omp target data map(to: a)
    a = 0
    !$omp target data use_device_addr(a)
    !$omp target has_device_addr(a)
    a(3) = 10
    !$omp end target
    ! With no clause, or in a `map`, it is still the device's copy.
    !$omp target
    a(3) = a(3) + 4
    !$omp end target
    !$omp target map(tofrom: a(3:4))
    a(3) = a(3) + 2 * a(4)
    !$omp end target
    status = omp_target_memcpy(c_loc(copy), c_loc(a(2)), 12_c_size_t, 0_c_size_t, 0_c_size_t, &
                               omp_get_initial_device(), omp_get_default_device())
    !$omp end target data
    !$omp end target data
    call check('use_device_addr', status == 0 .and. all(copy == [1, 20, 3]) .and. all(a == 0))
  end subroutine

end module

program maps
  use cases
  call counts()
  call sections()
  call arguments()
  call aliases()
  call globals()
  call addresses()
  if (failures > 0) error stop
end program
