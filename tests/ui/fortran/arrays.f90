module m
  type label
    character(4), pointer :: text
    integer :: i
  end type
contains
  subroutine optional_pointer(p)
    integer, pointer, optional :: p
  end subroutine
  subroutine by_value(a)
    integer, value :: a(2)
  end subroutine
  subroutine summed(counts, a)
    integer :: counts(:), a(sum(counts))
  end subroutine
  elemental subroutine each(x, y)
    integer, intent(inout) :: x
    integer, intent(in), optional :: y
  end subroutine
end module

subroutine dummies(a)
  use m
  integer :: a(2)
  !$omp target
  call optional_pointer()
  !$omp end target
  !$omp target
  call by_value(a)
  !$omp end target
  !$omp target
  call summed(a, a)
  !$omp end target
end

subroutine statements(a, grid, n, text, texts, maybe, back, one)
  use m
  integer, target :: a(4), grid(4, 4)
  integer, optional :: maybe(4)
  logical, optional :: back
  character(*), target :: text, texts(2)
  character(:), allocatable :: deferred
  character(4) :: words(2)
  type(label) :: one
  !$omp target
  a = sum(grid, dim=n)
  grid = reshape(grid, [4, 4], order=a(1:2))
  call each(a, maybe)
  a = index(text, 'a', back)
  text = texts(1)
  text = transfer(a, text)
  deferred = text
  a = maxloc(words, 1)
  one%text => text
  forall (i = 1:4) a(a(i)) = i
  forall (i = 1:4)
    forall (j = 1:a(i)) a(j) = i
  end forall
  forall (i = 1:3)
    where (grid(:, i + 1) > 0) grid(:, i) = grid(:, i + 1)
  end forall
  !$omp end target
  !$omp target teams loop
  do i = 1, sum(a)
  end do
end

subroutine parts_of_elements(a, words, pairs)
  integer :: a(1)
  character(4), target :: words(3)
  character(2), pointer :: pairs(:)
  !$omp target
  pairs => words(:)(1:2)
  if (is_contiguous(words(:)(1:2))) a = 0
  associate (starts => words(:)(1:2))
    starts = 'ab'
  end associate
  !$omp end target
end
