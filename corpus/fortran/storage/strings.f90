! Arrays of characters whose length is assumed or deferred.
module name_lists
  character(:), allocatable :: tags(:)
contains
  integer function find(list, n, key)
    character(*) :: list(n), key
    find = 0
    do i = 1, n
      if (list(i) == key) find = i
    end do
  end function
  integer function total(list)
    character(*), intent(in) :: list(0:)
    total = len(list)*size(list) + len_trim(list(0))
  end function
  integer function six(list)
    character(6) :: list(:)
    six = len_trim(list(2))
  end function
  logical function tagged(i)
    tagged = tags(i)(1:1) == 'b'
  end function
  subroutine apply(kinds, grid, v)
    character(*), intent(in) :: kinds(:)
    character(*) :: grid(2, 2)
    integer :: v(:, :), f
    character(3) :: own(2)
    own = ['a', 'b']
    !$omp target teams loop map(to: kinds)
    do f = 1, 2
      v(f, 1) = find(grid, 4, 'cc') + 10*find(own, 2, 'b') + 100*find(grid(1, 2), 2, 'dd')
      v(f, 2) = total(kinds) + total(own) + total(kinds(f:))
      v(f, 3) = six(kinds)
      v(f, 4) = count(kinds == 'wall') + findloc(kinds, 'open', 1)*10 + len(tags)*100
      v(f, 5) = merge(1, 0, tagged(f))
    end do
    !$omp target
    grid(:, 1) = kinds(1:2)
    grid(2, 2)(2:) = 'z'
    !$omp end target
  end subroutine
end module
subroutine strings
  use name_lists
  character(6) :: walls(5) = ['inflow', 'x     ', 'wall  ', 'wall  ', 'open  ']
  character(2) :: g(4) = ['aa', 'bb', 'cc', 'dd']
  integer :: v(2, 5)
  tags = ['abc', 'bcd']
  call apply(walls(::2), g, v)
  print '(10(1x, i0), 4(1x, a))', v, g
end subroutine
