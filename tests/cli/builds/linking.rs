//! Device code that spans files.

use crate::support::Tree;

const MAIN: &str = r#"#include <stdio.h>
int outer(int x);
int main(void)
{
    int x = 5;
#pragma omp target map(tofrom : x)
    x = outer(x);
    printf("%d\n", x);
}
"#;

#[test]
fn calls_are_followed_from_file_to_file() {
    let tree = Tree::new(&[
        ("main.c", MAIN),
        ("outer.c", "int inner(int x);\nint outer(int x) { return inner(x) + 1; }\n"),
        ("inner.c", "int inner(int x) { return 10 * x; }\n"),
        ("host.c", "#include <stdio.h>\nvoid host(void) { fflush(stdout); }\n"),
    ]);
    tree.simulate(&[]).prints("51\n");
    let report = tree.report();
    let cubins =
        report["files"].as_array().unwrap().iter().map(|it| it["cubins"]["sm_90"].as_str());
    let linked = Some("bin/main.sm_90.cubin");
    assert_eq!(cubins.collect::<Vec<_>>(), [None, linked, linked, linked]);
}

#[test]
fn a_function_in_another_file_may_use_its_callers_team() {
    let main = r#"#include <stdio.h>
void fill(int *a);
int main(void)
{
    int a[64] = {0};
#pragma omp target parallel num_threads(32) map(a)
    fill(a);
    printf("%d %d\n", a[0], a[63]);
}
"#;
    let fill = "void fill(int *a)\n{\n#pragma omp for\n    for (int i = 0; i < 64; i++)\n        a[i] += i + 1;\n}\n";
    Tree::new(&[("main.c", main), ("fill.c", fill)]).simulate(&[]).prints("1 64\n");
}

#[test]
fn a_function_that_nothing_defines_is_an_error_in_the_users_file() {
    Tree::new(&[("main.c", MAIN)]).rex(&["check"]).exits(1).says("`outer`").says("main.c:");
}

#[test]
fn a_program_with_no_kernel_still_has_a_device() {
    let source = r#"#include <omp.h>
#include <stdio.h>
int main(void)
{
    int x = 1;
#pragma omp target data map(x)
    printf("%d %d\n", omp_get_num_devices(), omp_target_is_present(&x, 0));
}
"#;
    Tree::new(&[("a.c", source)]).simulate(&[]).prints("1 1\n");
}

#[test]
fn fortran_device_code_calls_c() {
    let main = "program p
  interface
    integer function outer(x) bind(c)
      !$omp declare target
      integer, value :: x
    end function
  end interface
  integer :: x = 5
  !$omp target map(tofrom: x)
  x = outer(x)
  !$omp end target
  print '(i0)', x
end
";
    let tree = Tree::new(&[("main.f90", main), ("outer.c", "int outer(int x) { return -x; }\n")]);
    tree.simulate(&[]).prints("-5\n");
}

#[test]
fn a_global_has_one_device_copy() {
    let header = "extern int total;\n#pragma omp declare target(total)\nvoid add(int x);\n";
    let add = "#include \"total.h\"\nint total = 1;\n\
               void add(int x)\n{\n#pragma omp target\n    total += x;\n}\n";
    let main = r#"#include <stdio.h>
#include "total.h"
int main(void)
{
    add(2);
#pragma omp target
    total *= 10;
    add(4);
    int before = total;
#pragma omp target update from(total)
    printf("%d %d\n", before, total);
}
"#;
    let tree = Tree::new(&[("total.h", header), ("add.c", add), ("main.c", main)]);
    tree.simulate(&[]).prints("1 34\n");
}
