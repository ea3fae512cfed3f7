! Called procedures see the host's current values of variables that the region cannot name.
subroutine private_variables
  use eos, only: setup, pressure, grow, own
  use plain
  implicit none
  real(8) :: a(4)
  integer :: i, pass
  do pass = 1, 3
    call setup(1d0 + pass)
    call bump
    if (pass == 2) call grow
    !$omp target teams loop
    do i = 1, 4
      a(i) = pressure(1d0*i) + getk()
    end do
    if (any(a /= [(pressure(1d0*i) + getk(), i = 1, 4)])) error stop 1
    !$omp target teams loop if(pass > 1)
    do i = 1, 4
      a(i) = pressure(2d0*i) + getk()
    end do
    if (any(a /= [(pressure(2d0*i) + getk(), i = 1, 4)])) error stop 2
    call own(a)
    if (any(a /= [(pressure(1d0*i) + 2, i = 1, 4)])) error stop 3
  end do
end subroutine
