module forms
  use columns, only: tally, heat, doubled
  use omp_lib
  implicit none
contains
  integer function total(a)
    integer, target :: a(:)
    integer :: i
    total = 0
    associate (b => a)
      !$omp target teams distribute parallel do reduction(+: total)
      do i = 1, size(b)
        total = total + b(i)
      end do
    end associate
  end function

  subroutine strided(a, r)
    integer :: a(:), r(4), i
    !$omp target teams distribute firstprivate(a) map(from: r) num_teams(1)
    do i = 1, 4
      a(i) = a(i) + 100
      r(i) = a(i)
    end do
  end subroutine

  function allocated_scalars() result(count)
    integer, allocatable :: count
    type(tally), allocatable :: record
    allocate (record)
    count = 0
    !$omp target map(record)
    record%start = 2
    !$omp end target
    block
      integer :: i; type(tally), allocatable :: inner
      allocate (inner)
      !$omp target teams distribute parallel do map(inner, count)
      do i = 1, 4
        if (i == 3) inner%start = 30
        if (i == 4) call set(count, 400)
      end do
      count = count + inner%start + record%start
    end block
  contains
    subroutine set(variable, value)
      integer :: variable, value
      variable = value
    end subroutine
  end function

  integer function defaults_beside_allocations() result(seen)
    type column
      integer, allocatable :: levels(:)
      type(tally) :: own
    end type
    type grid
      integer :: first = 2
      type(column) :: columns(2)
    end type
    type(grid) :: work
    work%first = 0
    work%columns(2) = column([1, 2], tally(0, 0))
    !$omp target private(work) map(from: seen)
    seen = 10 * (work%first + work%columns(2)%own%start) + size(work%columns(2)%levels)
    !$omp end target
  end function

  integer function optionals(scalar, vector, scratch) result(count)
    integer, optional :: scalar, vector(:), scratch
    integer :: i, r(4)
    !$omp target teams distribute parallel do firstprivate(scalar, vector) private(scratch) map(from: r)
    do i = 1, 4
      r(i) = 0
      if (present(scalar)) r(i) = scalar
      if (present(vector)) then
        vector(1) = 10
        scratch = 100
        r(i) = r(i) + sum(vector) + scratch
      end if
    end do
    count = sum(r)
  end function

  logical function components_are_copied()
    type holder
      integer, allocatable :: values(:)
    end type
    type(holder) :: one, many(3)
    integer :: seen
    one%values = [1, 2]
    many(3)%values = [3, 4]
    !$omp target defaultmap(firstprivate) map(from: seen)
    one%values(1) = 10
    seen = sum(one%values)
    !$omp end target
    call change(many(1:3:2), seen)
    components_are_copied = seen == 46 .and. one%values(1) == 1 .and. many(3)%values(1) == 3
  contains
    subroutine change(some, count)
      type(holder) :: some(:)
      integer :: count
      !$omp target firstprivate(some) map(count)
      some(2)%values(1) = 30
      count = count + sum(some(2)%values)
      !$omp end target
    end subroutine
  end function

  integer function overlaid() result(count)
    integer :: v, w, other, another, r(4), i
    equivalence (v, other), (w, another)
    v = 40; w = 7
    !$omp target teams loop firstprivate(v) private(w) map(from: r)
    do i = 1, 4
      w = v + i
      r(i) = w
    end do
    count = sum(r) + another
  end function

  subroutine fortran_forms(wrong) bind(c)
    integer :: wrong, t(8, 4), r(4), b, k, temporary, owner(6), seen(0:2), hits, pair(3)
    type(tally) :: own
    namelist /listed/ temporary
    own%start = 1; temporary = -1

    !$omp target teams loop map(from: t)
    do b = 1, 4
      call heat(t(:, b))
    end do
    call check(t(3, 2) == 80 .and. total(t(:, 1)) == 652, 1)

    !$omp target teams distribute parallel do private(own, temporary) map(from: r)
    do b = 1, 4
      temporary = b
      r(b) = own%start + plus_temporary(0) + doubled(b)
    end do
    block
      use columns, only: scratch
      call check(all(r == [80, 83, 86, 89]) .and. own%start == 1 .and. temporary == -1, 2)
      call check(scratch == 3, 3)
    end block

    call strided(t(8:1:-2, 1), r)
    call check(r(2) == 183 .and. t(6, 1) == 83, 4)

    associate (alias => pair(2))
      alias = 5
      !$omp target map(from: r)
      alias = alias + 1
      r = alias
      !$omp end target
      call check(alias == 5 .and. r(1) == 6, 5)
    end associate

    hits = 0; pair = 0
    !$omp target parallel num_threads(3) map(hits, pair, t)
    !$omp do nowait reduction(+: pair(1), pair(3))
    do b = 1, 4
      pair(1) = pair(1) + 1; pair(3) = pair(3) + b
    end do
    !$omp do collapse(2) nowait
    do 10 b = 1, 4
      do 10 k = 1, b
10      t(k, b) = -b
    !$omp scope reduction(+: hits)
    hits = hits + 1
    !$omp end scope
    !$omp masked filter(1)
    !$omp atomic
    hits = hits - 1 + 11 * omp_get_thread_num()
    !$omp end masked
    !$omp end target parallel
    call check(hits == 13 .and. all(pair == [4, 0, 10]) .and. t(4, 4) == -4 .and. t(4, 3) == 81, 6)

    !$omp target teams num_teams(3) map(from: owner, seen)
    seen(omp_get_team_num()) = omp_get_num_teams()
    !$omp distribute dist_schedule(static, 1)
    do b = 1, 6; owner(b) = omp_get_team_num(); end do
    !$omp end target teams
    call check(all(seen == 3) .and. all(owner == [0, 1, 2, 0, 1, 2]), 7)
    call check(allocated_scalars() == 432, 8)
    call check(optionals() == 0 .and. optionals(1, pair, hits) == 484, 9)
    call check(pair(1) == 4 .and. hits == 13, 10)
    call check(components_are_copied(), 11)
    call check(defaults_beside_allocations() == 792, 12)
    call check(overlaid() == 177, 13)
  contains
    integer function plus_temporary(i)
      integer :: i
      plus_temporary = i + temporary
    end function

    subroutine check(holds, number)
      logical :: holds
      integer :: number
      if (.not. holds) print *, 'check', number
      if (.not. holds) wrong = wrong + 1
    end subroutine
  end subroutine
end module
