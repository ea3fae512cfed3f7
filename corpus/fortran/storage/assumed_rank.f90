! Assumed rank in data clauses, and regions inside `select rank`.
module any_rank
  use iso_c_binding
contains
  subroutine up(a)
    type(*) :: a(..)
    !$omp target enter data map(to: a) if(rank(a) > 1 .or. size(a) > 0)
  end subroutine
  subroutine down(a)
    real(8), optional :: a(..)
    !$omp target update from(a)
  end subroutine
  subroutine flat(a)
    real(8), target, contiguous :: a(..)
    real(8), pointer :: p(:)
    call c_f_pointer(c_loc(a), p, [size(a)])
    !$omp target teams loop map(a)
    do i = 1, size(a)
      p(i) = p(i) + size(a)
    end do
  end subroutine
  subroutine inc(a)
    real(8), allocatable :: a(..)
    select rank (b => a)
    rank (0)
      !$omp target map(b)
      b = b + 1
      !$omp end target
    rank (2)
      !$omp target teams loop
      do i = lbound(b, 2), ubound(b, 2)
        b(:, i) = b(:, i) + i
      end do
    rank default
      !$omp target update to(b)
    end select
  end subroutine
end module
subroutine assumed_rank
  use any_rank
  real(8), allocatable :: a(:, :), s
  allocate (a(2, 5:6))
  a = 0; s = 0
  call up(a); call up(s)
  call inc(a); call inc(s); call flat(a)
  call down(a); call down(s); call down()
  !$omp target exit data map(delete: a, s)
  if (any(a(1, :) /= [9, 10]) .or. s /= 1) error stop 1
end subroutine

! A device procedure has a form for each rank.
module ranked
contains
  real(8) function total(a)
    real(8), intent(in) :: a(..)
    total = 1000*rank(a) + 100*size(a) + sum(shape(a))
    if (rank(a) > 1) total = total + ubound(a, 2)
    select rank (a)
    rank (0)
      total = total + a
    rank (1)
      total = total + a(1)
    rank default
      total = -total
    end select
  end function
  real(8) function passed(a)
    real(8), intent(in) :: a(..)
    passed = total(a)
  end function
end module
subroutine ranks_of_arguments
  use ranked
  real(8) :: a(2, 3), r(3)
  a = 0.5
  !$omp target map(from: r)
  r = [total(a(1, 1)), passed(a(2, :)), passed(a)]
  !$omp end target
  if (any(r /= [total(a(1, 1)), passed(a(2, :)), passed(a)])) error stop 1
end subroutine
