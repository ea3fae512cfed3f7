module one_line
  integer :: kept
  !$omp declare target(kept)
  integer :: other; &
end module

module state
  integer, private :: hidden
  integer, target :: goal
  integer :: mine
  !$omp threadprivate(mine)
contains
  subroutine uses_hidden
    hidden = 1
  end subroutine
  subroutine counts
    integer, save :: calls
    calls = calls + 1
  end subroutine
  subroutine overlays
    equivalence (i, x)
    i = 1
  end subroutine
  subroutine points
    integer, pointer :: p => goal
    i = p
  end subroutine
  subroutine blocks
    common /block/ i
    !$omp declare target(/block/)
    i = 1
  end subroutine
end module

subroutine s(n)
  use state
  use one_line
  integer :: n(1)
  integer, save :: own
  !$omp declare target(own)
  !$omp target
  call uses_hidden
  !$omp end target
  !$omp target
  call counts
  !$omp end target
  !$omp target
  call overlays
  !$omp end target
  !$omp target
  call points
  !$omp end target
  !$omp target
  call blocks
  !$omp end target
  !$omp target
  n = own
  !$omp end target
  !$omp target
  n = mine
  !$omp end target
  !$omp target
  n = kept
  !$omp end target
end
