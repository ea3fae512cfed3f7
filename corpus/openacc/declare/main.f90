program declare
  use state
  implicit none
  integer :: i, calls
  real :: found(4)
  !$acc declare create(calls)

  call make_field(4)
  factor = 2
  calls = 5
  !$acc update device(factor, calls)
  factor = -1
  calls = -1
  call set_weights(1)
  call set_weights(300)
  !$acc parallel loop present(field)
  do i = 1, 4
    field(i) = i
  end do
  !$acc exit data delete(field) finalize
  field = field + 0 * field
  call sample
  call expect('allocated', found, [327, 329, 331, 333])

  ! The device's values move with the storage.
  call move_alloc(field, spare)
  call resize(field, 4)
  !$acc kernels present(field, spare)
  field(:) = 10 * spare
  !$acc end kernels
  deallocate(spare)
  call sample
  call expect('moved', found, [345, 365, 385, 405])

  field = [(1.0, i = 1, 1000)]
  !$acc update device(field)
  call sample
  call expect('assigned', found, [327, 327, 327, 327])

  allocate(window(4))
  !$acc serial present(window)
  window = 7
  !$acc end serial
  !$acc update self(window)
  call expect('pointer', window, [7, 7, 7, 7])
  if (associated(window)) deallocate(window)

  found = 0
  do i = 1, 3
    call accumulate(found, 100 * i, i == 1, i == 2)
  end do
  call expect('local', found, [604, 604, 604, 604])

contains

  subroutine sample
    integer :: i
    !$acc parallel loop
    do i = 1, 4
      found(i) = scaled(i) + calls
    end do
  end subroutine

  subroutine expect(what, values, wanted)
    character(*), intent(in) :: what
    real, intent(in) :: values(4)
    integer, intent(in) :: wanted(4)
    print '(a, 4i5)', what, nint(values)
    if (any(nint(values) /= wanted)) error stop
  end subroutine
end program

subroutine accumulate(sums, count, is_first, leaves_early)
  implicit none
  real, intent(inout) :: sums(4)
  real, allocatable :: work(:)
  !$acc declare copy(sums) create(work)
  integer, save :: visits
  !$acc declare create(visits)
  !$acc update device(sums)
  integer, intent(in) :: count
  logical, intent(in) :: is_first, leaves_early
  allocate(work(count))
  !$acc serial present(sums, work)
  visits = merge(1, visits + 1, is_first)
  work = 1
  sums = sums + sum(work)
  !$acc end serial
  if (leaves_early) return
  !$acc serial
  sums = sums + visits
  !$acc end serial
end subroutine
