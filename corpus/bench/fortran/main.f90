program suite
  use harness
  use triad_benchmark
  use dot_benchmark
  use stencil2d_benchmark
  use stencil3d_benchmark
  use transpose_benchmark
  use histogram_benchmark
  use search_benchmark
  use bfs_benchmark
  use gauss_benchmark
  use launches_benchmark
  use column_benchmark
  implicit none
  character(64) :: word = ''
  logical :: found
  integer :: i

  ! Starts the device, so that no program's clock does.
  !$omp target enter data map(alloc: i)
  !$omp target exit data map(delete: i)

  if (command_argument_count() == 0) call offer_all()
  do i = 1, command_argument_count()
    call get_command_argument(i, word)
    found = .false.
    call offer_all()
    if (.not. found) error stop 'usage: suite [all | NAME | NAME=SIZE]...'
  end do

contains

  subroutine offer_all()
    call offer('triad', triad, 1000, 2**25, 100)
    call offer('dot', dot, 1000, 2**25, 100)
    call offer('stencil2d', stencil2d, 21, 5000, 50)
    call offer('stencil3d', stencil3d, 9, 300, 50)
    call offer('transpose', transposition, 40, 5000, 100)
    call offer('histogram', histogram, 1000, 2**26, 100)
    call offer('search', search, 300, 2**22, 20)
    call offer('bfs', bfs, 200, 2**22, 10)
    call offer('gauss', gauss, 6, 2048, 2)
    call offer('launches', launches, 5, 5000, 2)
    call offer('column', column, 50, 2**19, 20)
  end subroutine

  ! Runs the program if the present word of the command line asks for it.
  subroutine offer(name, body, tiny, large, passes)
    character(*), intent(in) :: name
    procedure(triad) :: body
    integer, intent(in) :: tiny, large, passes
    integer :: n, status

    n = large
    if (word == '') then
      call run(name, body, tiny)
      return
    else if (index(word, name // '=') == 1) then
      read (word(len(name) + 2:), *, iostat=status) n
      if (status /= 0 .or. n < 3) return
    else if (word /= name .and. word /= 'all') then
      return
    end if
    call run(name, body, n, passes)
    found = .true.
  end subroutine
end program
