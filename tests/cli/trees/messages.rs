//! One message for each cause, the totals, and warnings that are allowed or denied.

use serde_json::json;

use crate::support::{self, Run, Tree};

/// Two regions, after `head`.
fn kernels(name: &str, head: &str, statement: &str) -> String {
    let region = format!("!$omp target\n{statement}\n!$omp end target\n");
    format!("subroutine {name}(a)\n{head}\nreal :: a(4)\n{region}{region}end\n")
}

#[test]
fn a_cause_is_one_error_at_its_line_with_the_regions_that_it_blocks() {
    let module = |text: &str| format!("module m\n{text}\nend module\n");
    let procedure =
        |text: &str| module(&format!("contains\nsubroutine p(x)\n{text}\nend subroutine"));
    let constant = module("real, parameter :: c = 1");
    for (head, statement, first, second, place) in [
        ("use m", "a = c", constant, module("real, parameter :: c = 2"), "n.f90:1:8"),
        ("use gone", "a = c + d", "".into(), "".into(), "a.f90:2:5"),
        ("include 'gone.inc'", "a = c", "".into(), "".into(), "a.f90:2:1"),
        ("", "call gone(a)", "".into(), "".into(), "a.f90:5:6"),
        ("use m", "a = c", module("real, odd :: c"), "".into(), "m.f90:2:1"),
        ("use m", "a = c", module("real(nowhere) :: c"), "".into(), "m.f90:2:6"),
        ("use m", "call p(a(1))", procedure("sync all"), "".into(), "m.f90:4:1"),
    ] {
        let [a, b] = ["a", "b"].map(|name| kernels(&format!("of_{name}"), head, statement));
        let tree =
            Tree::new(&[("a.f90", &a), ("b.f90", &b), ("m.f90", &first), ("n.f90", &second)]);
        let outcome = tree.rex(&["batch", "--emit", "sources"]).exits(1);
        let said = outcome.says("blocks 4 regions in 2 files").says("0 kernels, 1 error\n").stderr;
        assert!(said.lines().nth(1).unwrap().ends_with(place), "{said}");
        assert_eq!(tree.report()["files"][1]["diagnostics"][0]["blocks"], 4);
    }
}

#[test]
fn each_fault_of_a_procedure_blocks_all_its_callers() {
    let callee = "subroutine p(x)\nsync all\nsync memory\nend\n";
    let tree = Tree::new(&[("a.f90", &kernels("s", "", "call p(a(1))")), ("p.f90", callee)]);
    let said = tree.rex(&["check"]).exits(1).says("2 errors").stderr;
    assert_eq!(said.matches("blocks 2 regions").count(), 2, "{said}");
}

const REPEATED: &str =
    "subroutine s(a)\nreal a(1)\n!$omp target private(i, i)\na = 1\n!$omp end target\nend\n";

#[test]
fn what_programs_share_counts_once() {
    let config = "[[program]]\neach = ['main*.f90']\nfiles = ['s.f90']";
    let main = "call s(a)\nend\n";
    let files =
        [("rex.toml", config), ("s.f90", REPEATED), ("main1.f90", main), ("main2.f90", main)];
    Tree::new(&files)
        .rex(&["check"])
        .says("3 files, 1 of 1 region translated, 1 kernel, 1 warning\n");
}

#[test]
fn a_warning_is_allowed_or_denied_by_name_and_path() {
    let tree =
        Tree::new(&[("old/a.f90", REPEATED), ("new/b.f90", &REPEATED.replace(" s(", " t("))]);
    tree.rex(&["check"]).exits(0).says("[repeated-item]\n").says("2 warnings");
    tree.rex(&["check", "--allow", "repeated-item:old"]).never_says("old/").says("1 warning");
    tree.rex(&["check", "--deny", "repeated-iten"]).exits(2).says("did you mean `repeated-item`?");

    tree.write(
        "rex.toml",
        "warnings.deny = ['all']\n[[override]]\nfiles = ['old']\nwarnings.allow = ['clause']",
    );
    tree.rex(&["batch", "-q", "--emit", "sources"])
        .exits(1)
        .says("error[clause]")
        .never_says("old/");
    let files = &tree.report()["files"];
    let (denied, translated) =
        (&files[0]["diagnostics"][0], [0, 1].map(|it| &files[it]["translated"]));
    assert_eq!(
        json!([denied["code"], denied["name"], translated]),
        json!(["clause", "repeated-item", [false, true]])
    );

    tree.rex(&["fc", "-c", "old/a.f90"]).exits(0).never_says("twice");
    tree.rex(&["fc", "-c", "new/b.f90"]).exits(1).says("this warning is denied");
    assert!(!tree.path("b.o").exists());
    tree.rex(&["fc", "--warn=repeated-item", "-c", "new/b.f90"]).exits(0).says("warning[clause]");
    tree.rex(&["fc", "--allow", "everything", "a.o"]).exits(2).says("no warning is named");
    tree.write("rex.toml", "[warnings]\nallow = ['one_team']");
    tree.rex(&["check"]).exits(2).says("rex.toml:2:").says("did you mean `one-team`?");
}

#[test]
fn no_message_names_a_temporary_folder() {
    let main = "program p\ninteger :: a(4)\nreal, allocatable :: b(:)\n#include \"unused.h\"\n\
                if (command_argument_count() > 0) allocate(b(2_8**58))\n#include \"read.h\"\n\
                #ifdef GONE\ncall gone\n#endif\nend\n";
    let tree = Tree::new(&[
        ("a.F90", main),
        ("include/unused.h", "integer :: unused\n"),
        ("include/read.h", "read (77, *) a\nprint *, a, b\n"),
        ("c.c", "#include \"c.h\"\nint main(void) { return f(); }\n"),
        ("c.h", "#include <assert.h>\nstatic int f(void) { int u; assert(0); }\n"),
    ]);
    let run = |line: &str| {
        let mut shell = support::command("sh");
        shell
            .current_dir(tree.path(""))
            .env("TMPDIR", tree.path("scratch"))
            .env("REX", support::REX);
        shell.args(["-c", line]).run().never_says("scratch/.tmp")
    };
    tree.write("scratch/kept", "");
    run("$REX fc -g -Wall -Iinclude -DGONE a.F90")
        .says("include/unused.h:1:")
        .says("a.F90:8: undefined");
    run("$REX fc -Iinclude a.F90 && ./a.out").says("include/read.h (unit = 77");
    run("./a.out large").says("In file 'a.F90', around line");
    run("$REX cc -Wall c.c && ./a.out").says("c.h:2:26: warning").says("c.h:2: f: Assertion");
    run("echo 'int main() {' | $REX cc -xc -c -").says("<stdin>:1:");
}

#[test]
fn only_openacc_with_no_openmp_twin_is_missed() {
    let code = |second: &str| {
        let nest = "do i = 1, 4\na(i) = 1\nend do";
        format!(
            "real :: a(4)\n!$acc update device(a)\n!$acc parallel\nx = 1\n!$omp target teams loop\n\
             !$acc loop\n{nest}\n!$acc end parallel\n{second}\n!$acc kernels loop\n{nest}\nend\n"
        )
    };
    let tree = Tree::new(&[("a.f90", &code("!$omp target teams loop"))]);
    tree.rex(&["check"]).exits(0).never_says("warning");
    tree.write("a.f90", code("!$omp target update to(a)"));
    tree.rex(&["check"]).exits(0).says("[ignored-openacc]").says("a.f90:12:1");
}
