! It has no directive of its own.
subroutine make_field(count)
  use state, only: values => field
  implicit none
  integer, intent(in) :: count
  if (.not. allocated(values)) allocate(values(count), source=-1.0)
end subroutine
