//! The `rex` command, as its users meet it.

#[path = "../support/mod.rs"]
mod support;

mod builds {
    mod bundle;
    mod compiled_modules;
    mod cuda_12;
    mod dispatch;
    mod existing_builds;
    mod fortran_hosts;
    mod linking;
    mod summaries;
    mod toolchain;
}

mod commands {
    mod bench;
    mod doctor;
    mod init;
    mod porting_report;
    mod profile;
    mod simulator;
    mod tuning;
    mod verify;
}

mod running {
    mod caching;
    mod direct;
    mod engines;
    mod fortran_openmp;
    mod gpus;
    mod libraries;
    mod offloading;
    mod openacc_runtime;
    mod pairs;
    mod transfers;
    mod waits;
    mod waits_c;
}

mod trees {
    mod diagnostics;
    mod directives;
    mod inputs;
    mod messages;
    mod output;
    mod projects;
}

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
