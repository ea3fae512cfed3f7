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
  use shapes_benchmark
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
    call offer('dot', dot, 1001, 2**25, 100)
    call offer('stencil2d', stencil2d, 21, 5000, 50)
    call offer('stencil3d', stencil3d, 9, 300, 50)
    call offer('transpose', transposition, 40, 5000, 100)
    call offer('histogram', histogram, 1000, 2**26, 100)
    call offer('search', search, 300, 2**22, 20)
    call offer('bfs', bfs, 200, 2**22, 10)
    call offer('gauss', gauss, 6, 2048, 2)
    call offer('launches', launches, 5, 5000, 2)
    call offer('column', column, 50, 2**19, 20)
    call offer('nest', nest, 20, 4000, 20)
    call offer('matvec', matvec, 19, 4000, 20)
    call offer('order', order, 18, 4000, 20)
    call offer('levels', levels, 3, 4096, 10)
    call offer('sweeps', sweeps, 100, 2**21, 4)
    call offer('syntax', syntax, 17, 1500, 2)
    call offer('scan', running_sums, 150, 2**22, 2)
    call offer('weights', weights, 170, 2**23, 4)
    call offer('components', components, 22, 4000, 20)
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
