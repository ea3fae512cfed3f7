! Random keys looked up in a binary search tree that nothing writes. Half of them are in it.
module search_benchmark
  use harness
  implicit none
  private
  public :: search

  ! A missing child is 0.
  type node
    integer :: key, value, left, right
  end type

contains

  subroutine look_up(n, nodes, root, keys, values)
    integer, intent(in) :: n, root, keys(n)
    type(node), intent(in) :: nodes(n)
    integer, intent(out) :: values(n)
    integer :: i, key, at
    !$omp target teams distribute parallel do simd private(key, at)
    do i = 1, n
      key = keys(i)
      at = root
      do while (at > 0)
        if (nodes(at)%key == key) exit
        at = merge(nodes(at)%left, nodes(at)%right, key < nodes(at)%key)
      end do
      if (at > 0) then
        values(i) = nodes(at)%value
      else
        values(i) = -1
      end if
    end do
  end subroutine

  ! Makes a balanced tree of a stretch of sorted nodes, and returns its root.
  recursive integer function link_nodes(nodes, first, last) result(middle)
    type(node), intent(inout) :: nodes(:)
    integer, intent(in) :: first, last
    integer :: left, right
    middle = 0
    if (first > last) return
    middle = (first + last + 1) / 2
    left = link_nodes(nodes, first, middle - 1)
    right = link_nodes(nodes, middle + 1, last)
    nodes(middle)%left = left
    nodes(middle)%right = right
  end function

  real(dp) function search(n)
    integer, intent(in) :: n
    type(node), allocatable :: nodes(:)
    integer, allocatable :: keys(:), values(:)
    integer :: i, root
    allocate (nodes(n), keys(n), values(n))
    do i = 1, n
      nodes(i) = node(2 * (i - 1), int(uniform() * 1000), 0, 0)
    end do
    root = link_nodes(nodes, 1, n)
    call random_integers(keys, 2 * n)
    call enter(transfers)
    !$omp target data map(to: nodes, keys) map(from: values)
    do while (next_pass())
      call look_up(n, nodes, root, keys, values)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    search = checksum_integers(values)
  end function
end module
