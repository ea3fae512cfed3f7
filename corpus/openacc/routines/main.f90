! The runtime library, with the two reference counters and the attachment counters.
program routines
  use, intrinsic :: iso_c_binding
  use openacc
  implicit none
  type :: view
    real, pointer :: column(:) => null()
  end type
  real, target :: a(8, 3), b(8)
  type(view) :: v
  type(c_ptr) :: block
  character(40) :: vendor
  integer :: failures, i
  logical :: is_there

  failures = 0
  call acc_init(acc_device_default)
  call acc_get_property_string(0, acc_device_current, acc_property_vendor, vendor)
  call check(1, acc_get_device_type() == acc_device_nvidia .and. vendor == 'NVIDIA')
  !$acc serial copyout(is_there)
  is_there = acc_on_device(acc_device_not_host)
  !$acc end serial
  call check(2, is_there .and. acc_on_device(acc_device_host))

  ! `finalize` ends only the dynamic references.
  a = 1
  call acc_copyin(a)
  call acc_pcopyin(a(1, 1), 96_2)
  !$acc data copy(a)
  !$acc kernels
  a = 2
  !$acc end kernels
  call acc_copyout_finalize(a)
  call acc_delete(a)
  call check(3, acc_is_present(a(:, 2)) .and. all(a == 1))
  !$acc end data
  call check(4, .not. acc_is_present(a) .and. all(a == 2))
  !$acc exit data copyout(a)

  ! A row has counters of its own, and what lies in its gaps is absent.
  !$acc data copyin(a(1, :))
  !$acc exit data delete(a(1, :)) finalize
  call check(5, acc_is_present(a(1, :)) .and. .not. acc_is_present(a(2, 1)))
  !$acc end data

  ! One detachment undoes one attachment.
  !$acc enter data create(zero: a) copyin(v)
  v%column => a(:, 2)
  call acc_attach(v%column)
  !$acc enter data attach(v%column)
  call acc_detach(v%column)
  !$acc parallel loop present(v) no_create(b)
  do i = 1, 8
    v%column(i) = v%column(i) + i
  end do
  !$acc exit data copyout(v)
  call acc_copyout_async(a, 3)
  call acc_wait(3_8)
  call check(6, sum(a) == 36 .and. a(8, 2) == 8 .and. associated(v%column, a(:, 2)))

  block = acc_malloc(c_sizeof(b))
  call acc_memcpy_to_device(block, a(:, 2), c_sizeof(b))
  call acc_map_data(b, block, c_sizeof(b))
  call check(7, c_associated(acc_deviceptr(b), block) .and. c_associated(acc_hostptr(block), c_loc(b)))
  call acc_update_self(b)
  call acc_unmap_data(b)
  call acc_free(block)
  call check(8, b(8) == 8 .and. .not. acc_is_present(b))

  call acc_create(b)
  call acc_set_device_type(acc_device_host)
  !$acc serial copyout(is_there)
  is_there = acc_on_device(acc_device_not_host)
  !$acc end serial
  call check(9, .not. is_there .and. acc_is_present(a))
  call acc_set_device_type(acc_device_nvidia)
  !$acc data create(a)
  call acc_shutdown(acc_device_nvidia)
  !$acc set device_type(nvidia)
  call check(10, acc_is_present(a) .and. .not. acc_is_present(b))
  !$acc end data

  print '(i0, a)', failures, ' failures'
  if (failures > 0) error stop

contains

  subroutine check(number, holds)
    integer, intent(in) :: number
    logical, intent(in) :: holds
    if (holds) return
    print '(a, i0, a)', 'check ', number, ' fails'
    failures = failures + 1
  end subroutine

end program
