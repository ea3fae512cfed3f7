//! The `rex` command, as its users meet it.

#[path = "../support/mod.rs"]
mod support;

mod bench;
mod bundle;
mod caching;
mod cuda_12;
mod diagnostics;
mod direct;
mod doctor;
mod engines;
mod existing_builds;
mod fortran_hosts;
mod gpus;
mod init;
mod inputs;
mod linking;
mod offloading;
mod openacc_runtime;
mod output;
mod pairs;
mod porting_report;
mod profile;
mod projects;
mod simulator;
mod summaries;
mod toolchain;
mod transfers;
mod tuning;
mod verify;
mod waits;
mod waits_c;

/// Prints 56 when `N` is left as it is.
const C_PROGRAM: &str = r#"#include <stdio.h>
#ifndef N
#define N 8
#endif
int main(void)
{
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
        sum += 2 * i; /* twice */
    printf("%d\n", sum);
    return 0;
}
"#;

/// With an argument, it also passes a reversed array.
const STRIDED_PROGRAM: &str = "program strided
  integer :: a(6) = 0
  call fill(a(1:3))
  if (command_argument_count() > 0) call fill(a(6:4:-1))
  print '(6i2)', a
contains
  subroutine fill(part)
    integer :: part(:), i
    !$omp target teams distribute parallel do
    do i = 1, 3
      part(i) = 2 * i
    end do
  end subroutine
end program
";

/// Prints 72.
const FORTRAN_PROGRAM: &str = "program twice
  implicit none
  integer :: i, total
  total = 0
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, 8
    total = total + 2 * i ! twice
  end do
  print '(i0)', total
end program twice
";

/// Its region, on line 4, cannot be translated.
const BAD_PROGRAM: &str = "int main(void)
{
    int x = 0;
#pragma omp target map(tofrom : x) nowiat
    x = 1;
    return x;
}
";
