module plain
  integer, private :: k = 3
contains
  subroutine bump
    k = k + 1
  end subroutine
  integer function getk()
    getk = k
  end function
end module
