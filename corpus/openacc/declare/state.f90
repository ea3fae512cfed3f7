! Variables that are on the device for as long as the host has them.
module state
  implicit none
  private
  public :: field, spare, window, factor, table, scaled, set_weights, resize

  real, allocatable :: field(:), spare(:)
  real, pointer :: window(:) => null()
  real :: factor
  integer :: table(3) = [10, 20, 30]
  real, allocatable :: weights(:)
  !$acc declare create(field, window, factor, weights) copyin(table) device_resident(spare)

contains

  real function scaled(i)
    !$acc routine seq bind(scaled_on_device)
    integer, intent(in) :: i
    scaled = -i
  end function

  real function scaled_on_device(i)
    !$acc routine seq nohost
    integer, intent(in) :: i
    scaled_on_device = factor * field(i) + weights(0) + table(2)
  end function

  subroutine set_weights(count)
    integer, intent(in) :: count
    if (allocated(weights)) deallocate(weights)
    allocate(weights(0:count)); weights = count
    !$acc update device(weights)
  end subroutine

  subroutine resize(array, count)
    real, allocatable, intent(out) :: array(:)
    integer, intent(in) :: count
    allocate(array(count))
  end subroutine
end module
