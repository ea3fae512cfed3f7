! Breadth-first search from vertex 1, a level at a time. The host decides when to stop.
module bfs_benchmark
  use harness
  implicit none
  private
  public :: bfs

  ! The edges of vertex v lead to targets(first(v):first(v + 1) - 1).
  integer, allocatable :: first(:), targets(:), level(:), reached(:)

contains

  subroutine start(n)
    integer, intent(in) :: n
    integer :: v
    !$omp target teams distribute parallel do simd
    do v = 1, n
      level(v) = merge(0, -1, v == 1)
      reached(v) = 0
    end do
  end subroutine

  subroutine expand(n, depth)
    integer, intent(in) :: n, depth
    integer :: v, w, edge
    !$omp target teams distribute parallel do simd private(w, edge)
    do v = 1, n
      if (level(v) /= depth) cycle
      do edge = first(v), first(v + 1) - 1
        w = targets(edge)
        if (level(w) < 0) then
          !$omp atomic write
          reached(w) = 1
        end if
      end do
    end do
  end subroutine

  logical function advance(n, depth)
    integer, intent(in) :: n, depth
    integer :: v
    logical :: more
    more = .false.
    !$omp target teams distribute parallel do map(tofrom: more)
    do v = 1, n
      if (reached(v) /= 0) then
        reached(v) = 0
        level(v) = depth
        !$omp atomic write
        more = .true.
      end if
    end do
    advance = more
  end function

  subroutine random_graph(n)
    integer, intent(in) :: n
    integer :: v
    allocate (first(n + 1))
    first(1) = 1
    do v = 1, n
      first(v + 1) = first(v) + 2 + int(uniform() * 9)
    end do
    allocate (targets(first(n + 1) - 1))
    call random_integers(targets, n)
    targets = targets + 1
  end subroutine

  real(dp) function bfs(n)
    integer, intent(in) :: n
    integer :: depth
    call random_graph(n)
    allocate (level(n), reached(n))
    call enter(transfers)
    !$omp target data map(to: first, targets) map(from: level) map(alloc: reached)
    do while (next_pass())
      call start(n)
      do depth = 0, n
        call expand(n, depth)
        if (.not. advance(n, depth + 1)) exit
      end do
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    bfs = checksum_integers(level)
    deallocate (first, targets, level, reached)
  end function
end module
