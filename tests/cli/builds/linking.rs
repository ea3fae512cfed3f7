//! Device code that spans files.

use crate::support::{self, Run, Tree};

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

const TABLE: &str =
    "module table\n  real(8) :: powers(2) = [2, 3]\n  !$omp declare target(powers)\nend\n";

/// Its PTX has a string, a table and a function of the math library, under the names of any other's.
fn user_of_table(name: &str, index: usize) -> String {
    format!(
        "subroutine {name}(x)\n  use table\n  real(8) :: x\n  !$omp target map(x)\n  \
         if (sin(x) > 2) stop 'never'\n  x = x**powers({index})\n  powers(2) = 2\n  !$omp end target\nend\n"
    )
}

#[test]
fn fortran_files_that_share_variables_are_compiled_one_by_one() {
    let main = "real(8) :: x = 2\ncall one(x)\ncall other(x)\nprint '(i0)', nint(x)\nend\n";
    let (one, other) = (user_of_table("one", 1), user_of_table("other", 2));
    let tree = Tree::new(&[
        ("main.f90", main),
        ("one.f90", &one),
        ("other.f90", &other),
        ("table.f90", TABLE),
    ]);
    let run = || tree.simulate(&["-v", "-g"]).never_says("-dlto").never_says("ptxas ");
    run().prints("16\n").says("NVRTC");

    tree.write("one.f90", user_of_table("one", 2));
    run().prints("64\n").says("one.f90.sm_90.cu").never_says("other.f90.sm_90.cu");

    tree.write("rex.toml", "cuda.nvrtc = false");
    run().prints("64\n").never_says("NVRTC");
}

#[test]
fn a_missing_host_symbol_shows_before_the_device_code_is_built() {
    let main = "real(8) :: x = 2\ncall one(x)\ncall absent(x)\nend\n";
    let tree = Tree::new(&[
        ("main.f90", main),
        ("one.f90", &user_of_table("one", 1)),
        ("table.f90", TABLE),
    ]);
    let files = ["table.f90", "one.f90", "main.f90"];
    for command in ["build", "fc"] {
        let outcome = tree.command(&[command, "-v"]).args(files).run();
        outcome.exits(1).says("absent_").never_says("NVRTC").never_says("-arch=");
    }
    let built = [tree.list("rex-out"), tree.list("a.out.rex")].concat();
    assert!(!built.iter().any(|name| name.ends_with(".cubin") || name.ends_with(".ptx")));
}

#[test]
fn a_program_is_linked_again_only_when_a_library_changes() {
    let main =
        "#include <stdio.h>\nint value(void);\nint main(void) { printf(\"%d\\n\", value()); }\n";
    let config = "exclude = ['lib']\nlink.flags = ['-Llib/first', '-Llib/second', '-lvalue']";
    let tree = Tree::new(&[("main.c", main), ("rex.toml", config), ("lib/first/notes", "")]);
    let archive = |folder: &str, value: u32| {
        tree.write(
            format!("lib/{folder}/value.c"),
            format!("int value(void) {{ return {value}; }}"),
        );
        let mut shell = support::command("sh");
        shell.args(["-c", "cc -c value.c && ar r libvalue.a value.o"]);
        shell.current_dir(tree.path("lib").join(folder)).run().exits(0);
    };
    archive("second", 1);
    tree.simulate(&[]).prints("1\n");
    tree.simulate(&["-v"]).prints("1\n").never_says("-lvalue");
    archive("second", 2);
    tree.simulate(&[]).prints("2\n");
    archive("first", 3);
    tree.simulate(&[]).prints("3\n");
}
