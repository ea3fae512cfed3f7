//! What one file's host code does, as the translation of another sees it.

use crate::support::{Run, Tree};

const LOST: &str = "the result never reaches the host";

const MAIN: &str = "void reset(int *x);
int main(void)
{
    int k = 1;
#pragma omp target
    k = 2;
    reset(&k);
    return k;
}
";

const RESET: &str = "void clear(int *x);\nvoid reset(int *x) { clear(x); }\n";
const CLEARS: &str = "void clear(int *x) { *x = 0; }\n";
const READS: &str = "void clear(int *x) { *x -= 1; }\n";

fn c_tree() -> Tree {
    Tree::new(&[("main.c", MAIN), ("reset.c", RESET), ("clear.c", CLEARS), ("other.c", "int o;\n")])
}

#[test]
fn a_c_file_is_translated_again_when_a_summary_that_it_used_changes() {
    let tree = c_tree();
    let batch = || tree.rex(&["batch", "--emit", "sources", "-v"]).exits(0);
    batch().never_says(LOST);
    batch().never_says(LOST).never_says(" -E ");
    tree.write("clear.c", CLEARS.replace('0', "5"));
    batch().never_says(LOST).says("clear.c").never_says("main.c");
    tree.write("clear.c", READS);
    batch().says(LOST).never_says("other.c");
    tree.write("clear.c", CLEARS);
    batch().never_says(LOST);
    tree.write("clear.c", "int nothing;\n");
    batch().says(LOST);
}

#[test]
fn a_summary_is_shown_and_needs_every_definition_to_agree() {
    let tree = c_tree();
    let dump = tree.rex(&["dump", "unit"]).exits(0).stdout;
    assert!(dump.contains("host reset, in another file: replaces\n"), "{dump}");
    tree.write("other.c", READS);
    tree.rex(&["check"]).exits(0).says(LOST);
}

#[test]
fn a_c_file_that_is_compiled_alone_asks_the_files_beside_it() {
    let tree = c_tree();
    let compile = || tree.rex(&["cc", "-c", "main.c"]).exits(0);
    compile().never_says(LOST);
    tree.write("clear.c", READS);
    compile().says(LOST);
    tree.write("clear.c", "void clear(int *x) { *x = ; }\n");
    compile().says(LOST).never_says("clear.c");
}

const LOOP: &str = "program app
  use steps
  integer :: a(4), i, k
  a = 1
  k = 0
  do concurrent (i = 3:3)
    if (a(i) < 0) cycle
    k = i
    a(i) = k
  end do
  call step(k)
  print '(i0)', k
end program
";

fn steps(statement: &str) -> String {
    format!("module steps\ncontains\nsubroutine step(n)\n{statement}\nend subroutine\nend module\n")
}

fn fortran_tree() -> Tree {
    let config = "offload-do-concurrent = true\n";
    Tree::new(&[("app.f90", LOOP), ("steps.f90", &steps("n = 7")), ("rex.toml", config)])
}

#[test]
fn a_fortran_file_is_translated_again_when_a_host_procedure_that_it_calls_changes() {
    let tree = fortran_tree();
    tree.simulate(&[]).prints("7\n");
    tree.write("steps.f90", steps("n = n + 10"));
    tree.simulate(&[]).prints("13\n");
}

#[test]
fn the_link_step_notices_that_a_host_procedure_has_changed() {
    let tree = fortran_tree();
    let compile = |source| tree.rex(&["fc", "-c", source]).exits(0);
    let run = || {
        let mut link = tree.command(&["fc", "app.o", "steps.o", "-o", "app"]);
        link.env("REX_SIMULATOR", "1").run().exits(0);
        tree.rex(&["simulate", "./app"])
    };
    compile("steps.f90");
    compile("app.f90");
    run().prints("7\n");
    tree.write("steps.f90", steps("n = n + 10"));
    compile("steps.f90");
    run().prints("13\n");
}
