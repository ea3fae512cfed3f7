program blocks
  implicit integer (i-s)
  type tile
    real(8), allocatable :: u(:), v(:)
  end type
  type level
    type(tile), allocatable :: tiles(:)
  end type
  type(level) :: levels(3)
  do l = 1, 3
    allocate (levels(l)%tiles(100), source=tile([0, 0], [1, l]))
  end do
  call one_tile(2, 7)
  !$omp target enter data map(to: levels)
  do step = 1, 3
    call one_tile(2, 7)
    !$omp target teams distribute parallel do collapse(2)
    do l = 1, 3
      do k = 1, 100
        levels(l)%tiles(k)%u(2) = levels(l)%tiles(k)%u(2) + levels(l)%tiles(k)%v(2)
      end do
    end do
  end do
  !$omp target exit data map(from: levels)
  print '(3i3)', nint(levels(2)%tiles(7)%u), nint(levels(3)%tiles(100)%u(2))
contains
  subroutine one_tile(l, k)
    !$omp target teams distribute parallel do
    do i = 1, 2
      levels(l)%tiles(k)%u(i) = levels(l)%tiles(k)%u(i) + levels(l)%tiles(k)%v(i)
    end do
  end subroutine
end program
