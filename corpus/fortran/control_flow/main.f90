! Loops, selections and jumps, and names that C++ or CUDA has another use for.
program control_flow
  implicit none
  integer :: s(14), a(5), top, two
  character(4) :: word

  s = 0; a = [3, 1, 4, 1, 5]; top = huge(top); two = 2; word = 'kiwi'

  !$omp target map(tofrom: s, a) map(to: word)
  block
    integer :: i, j, n
    integer(1) :: byte
    integer :: new, float, errno, printf, sqrtf, y1, threadidx

    ! The bounds are evaluated once, and the variable ends one step past them.
    n = 4
    do i = 1, n
      n = n + 1
    end do
    s(1) = 100 * i + n
    do i = 10, 1, -two - 1
      s(2) = s(2) + i
    end do
    s(2) = 100 * s(2) + i
    do i = 5, two
      s(3) = -1
    end do
    s(3) = s(3) + i
    do i = -top + 5, top - 1500000000, 1400000000
      s(4) = s(4) + 1
    end do
    do byte = -100, 100, 20
      s(5) = s(5) + 1
    end do
    do i = 1, maxval(a)
      a(i) = a(i) + 1
    end do

    rows: do i = 1, 6
      do j = 1, 6
        select case (i * j)
        case (:2, 9)
          cycle
        case (4)
          exit
        case (10:12)
          cycle rows
        case (25:)
          exit rows
        case default
          s(6) = s(6) + i * j
        end select
      end do
      select case (i)
      case (1, 2)
        s(7) = s(7) + 1
      case (4)
        s(7) = s(7) + 10
      end select
    end do rows

    select case (word(1:two))
    case ('a':'j')
      s(8) = 1
    case ('ki')
      s(8) = 2
    end select
    select case (sum(a) > 10)
    case (.true.)
      s(9) = 1
    case default
      s(9) = 2
    end select

    do while (any(a > 0))
      a = a - 2
      if (count(a > 0) == 3) cycle
      s(10) = s(10) + 1
    end do

    n = 0
10  n = n + 1
    if (mod(n, 2) == 0) go to 20
    a = a(5:1:-1) + sum(a)
    s(11) = s(11) + a(1)
20  if (n < 5) go to 10

    new = 1; float = 2; errno = 3; printf = 4; sqrtf = 5; y1 = 6; threadidx = 7
    s(12) = new + float * errno + printf * sqrtf + y1 * threadidx + int(sqrt(16.0))
    associate (n => n + 1, a => a(2:3))
      s(13) = n + a(1)
    end associate
    s(14) = n
    s(14) = s(14) + preset(two)
    print *, 'a 100% "quoted" ', word, n, a(1:2), n > 0
  end block
  !$omp end target

  print '(14(1x, i0))', s, a

contains

  integer function preset(i)
    !$omp declare target
    integer, intent(in) :: i
    integer :: table(3) = [10, 20, 30], grid(2, 2)
    data grid/1, 2, 2*7/
    preset = table(i) + grid(1, i)
  end function
end program
