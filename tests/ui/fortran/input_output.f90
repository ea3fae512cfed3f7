subroutine s(u)
  integer :: u
  logical :: is_open
  !$omp target
  open (u, file='results')
  inquire (u, opened=is_open)
  rewind u
  backspace u
  endfile u
  flush u
  wait (u)
  close (u)
  !$omp end target
end
