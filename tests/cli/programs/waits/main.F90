#define TIME(t) if (off) call cpu_time(t)
! Each case runs four constructs, and prints how often the host has waited.
program main
  use omp_lib
  use helpers
  use kernels, advance => step
  implicit none
  interface
    subroutine report(name) bind(c)
      character :: name(*)
    end subroutine
    subroutine call_back() bind(c)
    end subroutine
  end interface
  integer :: i, n
  integer, volatile :: flag
  character(9) :: text
  procedure(tick), pointer :: pointed
  class(ending), allocatable :: object
  type(ending), allocatable :: owned
  pointed => tick
  allocate (object)
  open (10, status='scratch')
  !$omp target enter data map(to: a)
  call advance()
  call report('.')

  do i = 1, 4
    call advance()
    if (off) x = now(x)
    if (off) &
      & call tick()
    write (text, '(i3)') i
    call arithmetic()
  end do
  call report('quiet.')
  call old(4)
  call report('fixed form.')
  call inner()
  call report('contained.')
  do i = 1, 4
    call early(.true.)
  end do
  call report('data constructs.')

  do i = 1, 4
    call advance()
    call system_clock(n)
  end do
  call report('clock.')
  do i = 1, 4
    call advance()
    x = real(omp_get_wtime())
  end do
  call report('wtime.')
  do i = 1, 4
    call advance()
    write (10, *) i
  end do
  call report('output.')
  do i = 1, 4
    call advance()
    rewind (10)
  end do
  call report('file.')
  do i = 1, 4
    call advance()
    call tick()
  end do
  call report('callee.')
  do i = 1, 4
    call advance()
    call pointed()
  end do
  call report('pointer.')
  do i = 1, 4
    call advance()
    call object%act()
  end do
  call report('binding.')
  do i = 1, 4
    call advance()
    x = .at. 1.0
  end do
  call report('operator.')
  do i = 1, 4
    allocate (owned)
    call advance()
    deallocate (owned)
  end do
  call report('finalizer.')
  do i = 1, 4
    call advance()
    flag = i
  end do
  call report('volatile.')
  do i = 1, 4
    call advance()
    !$omp flush
  end do
  call report('flush.')
  do i = 1, 4
    !$omp parallel num_threads(1)
    call advance()
    !$omp end parallel
  end do
  call report('threads.')
  do i = 1, 4
    call advance()
    TIME(x)
  end do
  call report('macro.')
  do i = 1, 4
    call advance()
    include 'timed.inc'
  end do
  call report('included.')
  do i = 1, 4
    call may_stop()
  end do
  call report('kernel that may stop.')
  do i = 1, 4
    call advance()
    call on_host()
  end do
  call report('host fallback.')
  do i = 1, 2
    call advance()
    !$omp target update to(a(64:64)) nowait
    call tick()
    !$omp taskwait
  end do
  call report('before nowait.')
  call call_back()
  call report('callback.')

  call advance()
  if (command_argument_count() > 0) stop
contains
  subroutine inner()
    do i = 1, 4
      call advance()
    end do
  end subroutine
end program
