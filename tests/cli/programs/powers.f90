program powers
  implicit none
  call powers_of_a_number_in_a_procedure_with_the_longest_name_of_them(-2d0)
contains
  subroutine powers_of_a_number_in_a_procedure_with_the_longest_name_of_them(x)
    real, parameter :: two = 2
    real(8) :: x, r(4)
    !$omp target map(from: r)
    r = [x**2.0, x**two, x**(-1d0), abs(x)**3.0]
    !$omp end target
    print '(4f5.1)', r
  end subroutine
end program
