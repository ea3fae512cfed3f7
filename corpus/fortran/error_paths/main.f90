! Error paths hold what a GPU cannot run. An argument from 1 to 5 takes one of them.
module errors
  use iso_fortran_env
  implicit none
  integer :: nulout = 6, nulerr = 0, logu = 17
  character(200) :: errmsg
  interface
    subroutine c_exit(code) bind(c, name='exit')
      integer, value :: code
    end subroutine
  end interface
  interface die
    module procedure die1, die0
  end interface
contains
  subroutine abor1(text)
    character(*), intent(in) :: text
    if (nulout >= 0) write(nulout, '(1x,a)') text
    if (nulerr >= 0) write(nulerr, '(1X,A,A)') 'ABORT! ', text
    if (nulout >= 0) then
      if (nulout /= 0 .and. nulout /= 6) close(nulout)
    end if
    call backtrace
    error stop 1
  end subroutine
  subroutine note(text)
    character(*) :: text
    character(8) :: date
    call date_and_time(date)
    write (logu, *) date, ' ', text
    flush (logu)
  end subroutine
  subroutine die0()
    call note(trim(errmsg))
    call c_exit(3)
  end subroutine
  subroutine die1(where, k)
    character(*) :: where
    integer :: k, rank, ierr
    character(:), allocatable :: msg
    call getrank(rank)
    msg = 'in '
    msg = msg // where // ': '
    if (k > 0) msg = msg // trim(itoa(k))
    if (rank == 0) write (logu, 10, iostat=ierr) rank, msg, len(msg)
10  format('rank ', i3, ' says [', a, '] ', i0)
    open (20, file='crash')
    call flush(logu)
    call exit(2)
  end subroutine
  function itoa(k)
    integer :: k
    character(12) :: itoa
    write (itoa, '(i0)') k
  end function
  subroutine getrank(r)
    integer :: r
    call mpi_comm_rank(0, r)
  end subroutine
  subroutine old(x)
    real(8) :: x
    character(40) :: m
    if (x < -50) goto 90
    return
90  write (m, '(a,f8.2)') 'too low', x
    goto 99
99  write (11, *) m
    stop 4
  end subroutine
end module
subroutine mpi_comm_rank(a, r)
  integer a, r
  read (*, *) r
end
program main
  use errors
  implicit none
  real(8) :: d(300)
  character(80) :: msg, arg
  integer :: k, mode, ierr, nbad
  call get_command_argument(1, arg)
  mode = 0
  if (arg /= '') read (arg, *) mode
  d = 4
  nbad = 0
  if (mode > 0) d(17) = -1.25d0 * 10**(mode-1)
  !$omp target teams distribute parallel do
  do k = 1, 300
    if (d(k) < 0 .and. mode == 1) then
      write (msg, '(a,i0,a,es12.4,e12.4,f9.3,g12.4,l2)') 'cell ', k, ' depth', d(k), d(k), d(k), d(k), .true.
      call abor1('bad: ' // trim(msg))
    end if
    if (d(k) < 0 .and. mode == 2) call die('main', k)
    if (mode == 3) call old(d(k))
    if (d(k) < 0 .and. mode == 4) then
      !$omp critical
      write (errmsg, *) 'values', k, d(k), real(d(k)), d(k-1:k), 1d-300, 0d0, 9.9999999999999999d22
      nbad = nbad + 1
      print *, nbad
      call die()
      !$omp end critical
    end if
    if (d(k) < 0 .and. mode == 5) call abort
    d(k) = sqrt(d(k))
  end do
  !$omp target teams loop
  do k = 1, 300
    if (d(k) < 0) then
      write (nulerr, '(a,i0,a,es12.4)') 'cell ', k, ' depth', d(k)
      call abor1('bad')
    end if
    d(k) = d(k)*2
  end do
  !$omp target map(from: msg)
  write (msg, '(a,i4.3,f7.2)') 'exact', 7, d(1)
  write (nulout, *) 'to a variable unit'
  flush (nulout)
  !$omp end target
  print *, trim(msg)
  if (any(d /= 4)) error stop 1
  call ieee_classes
end program
