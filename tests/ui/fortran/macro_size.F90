#define X10(x) x x x x x x x x x x
#define LONG X10(X10(X10(a_name_that_is_much_longer_than_most_names_are)))
X10(X10(X10(LONG)))
!$omp target
