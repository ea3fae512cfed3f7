! The types, and the half of a deep copy by hand that stands in another file.
module helpers
  implicit none

  type field
    real(8), allocatable :: u(:), v(:)
  end type

  type, extends(field) :: tagged
    integer :: tag = 0
  end type

  type grid
    type(field), allocatable :: tiles(:)
  end type

  type node
    integer :: value = 0
    type(node), allocatable :: next
  end type

  type gauge
    real(8), pointer :: level
  end type
  !$omp declare mapper(gauge :: g) map(g%level)

  type, extends(gauge) :: station
    integer :: number = 0
  end type

  type reach
    type(station), allocatable :: at(:)
  end type

  type river
    type(reach), allocatable :: reaches(:)
  end type

  type(field) :: resident
  !$omp declare target(resident)

contains

  subroutine check(holds, name)
    logical, intent(in) :: holds
    character(*), intent(in) :: name
    print '(3a)', name, ': ', trim(merge('ok   ', 'WRONG', holds))
  end subroutine

  subroutine attach(f)
    type(field), intent(inout) :: f
    !$omp target enter data map(to: f%u)
  end subroutine

  subroutine detach(f)
    type(field), intent(inout) :: f
    !$omp target exit data map(from: f%u)
  end subroutine

  subroutine double(f)
    type(field), intent(inout) :: f
    !$omp target
    f%u = 2 * f%u
    !$omp end target
  end subroutine

  subroutine bump(f)
    class(field), intent(inout) :: f
    !$omp declare target
    f%u(1) = f%u(1) + 1
  end subroutine

end module
