//! Exit statuses, messages, `rex check` and `rex dump`.

use serde_json::{Value, json};

use crate::support::{self, Run, Tree};
use crate::{BAD_PROGRAM, C_PROGRAM, FORTRAN_PROGRAM};

#[test]
fn bad_usage_exits_with_2() {
    let tree = Tree::new(&[("notes.txt", "")]);
    tree.rex(&["translate"]).exits(2);
    tree.rex(&["batch", "--arch", "hopper"]).exits(2).says("such as `sm_90`");
    tree.rex(&["batch", "missing"]).exits(2).says("cannot open `missing`");
    tree.rex(&["batch", "notes.txt"]).exits(2).says("no C, C++ or Fortran source");
    tree.rex(&["batch"]).exits(2).says("no C, C++ or Fortran source");
    assert_eq!(tree.list(""), ["notes.txt"]);
}

#[test]
fn an_error_shows_the_users_line_and_exits_with_1() {
    let tree = Tree::new(&[("src/bad.c", BAD_PROGRAM)]);
    tree.rex(&["check", "-q"]).exits(1).says("src/bad.c:4:").says("map(tofrom : x) nowiat");
}

#[test]
fn check_writes_nothing() {
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("b.f90", FORTRAN_PROGRAM)]);
    let outcome = tree.command(&["check"]).env("XDG_CACHE_HOME", tree.path("cache")).run();
    outcome.prints("").says("2 files, 2 of 2 regions translated");
    assert_eq!(tree.list(""), ["a.c", "b.f90"]);
    assert!(!tree.path("rex-out").exists());
}

#[test]
fn a_missing_header_is_reported_where_it_is_included() {
    let tree = Tree::new(&[("a.c", "#include \"a.h\"\n"), ("a.h", "\n#include \"gone.h\"\n")]);
    tree.rex(&["check"]).exits(1).says("a.h:2:").says("gone.h").says("-I");
}

#[test]
fn the_host_compiler_names_the_users_line() {
    let c = C_PROGRAM.replace("return 0;", "int unused;");
    let tree = Tree::new(&[("a.c", &c), ("rex.toml", "c.flags = ['-Werror=unused-variable']")]);
    tree.rex(&["build"]).exits(1).says("a.c:12:").says("cannot compile `a.c`");

    let fortran = FORTRAN_PROGRAM.replace("print '(i0)', total", "print '(i0)', nowhere");
    Tree::new(&[("a.f90", &fortran)]).rex(&["build"]).exits(1).says("a.f90:9:");
}

#[test]
fn modules_that_use_each_other_are_refused() {
    let tree = Tree::new(&[
        ("a.f90", "module a\n  use b\nend module a\n"),
        ("b.f90", "module b\n  use a\nend module b\n"),
    ]);
    tree.rex(&["check"]).exits(1).says("use each other").says("a.f90:2:7").says("b.f90:2:7");
}

#[test]
fn messages_can_be_json() {
    let tree = Tree::new(&[("bad.c", BAD_PROGRAM)]);
    let outcome = tree.rex(&["check", "--message-format", "json"]).exits(1);
    let lines = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap());
    let [error, summary]: [Value; 2] = lines.collect::<Vec<_>>().try_into().unwrap();
    let place = &error["places"][0];
    assert_eq!(
        json!([error["code"], place["file"], place["line"], place["column"], place["end_column"]]),
        json!(["clause", "bad.c", 4, 36, 42])
    );
    assert_eq!((&summary["type"], outcome.stderr.as_str()), (&json!("note"), ""));
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    tree.rex(&["check"]).never_says("translating");
    let mut script = support::command("script");
    script.current_dir(tree.path("")).env("TERM", "xterm").env("REX", support::REX);
    let screen = script.args(["-qec", r#""$REX" check"#, "/dev/null"]).run().exits(0).stdout;
    assert!(screen.contains("rex: translating ["), "{screen}");
}

#[test]
fn colour_follows_the_conventions() {
    let tree = Tree::new(&[("bad.c", BAD_PROGRAM)]);
    tree.rex(&["check"]).never_says("\x1b[");
    tree.command(&["check"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").run().says("\x1b[");
    let mut both = tree.command(&["check"]);
    both.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1").run().never_says("\x1b[");
}

#[test]
fn dump_prints_each_phase() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    let dump = |phase| tree.rex(&["dump", phase]).exits(0).stdout;
    let construct = "a.c:8: target teams distribute parallel for";
    assert!(dump("directives").starts_with(&format!("{construct} reduction(+")));
    assert!(dump("regions").starts_with(&format!("{construct} in main: loop kernel ")));
    assert!(
        dump("regions").contains("\n    loop over i, line ")
            && dump("regions").contains(": along x\n")
    );
    assert!(dump("unit").contains("uses sum: i32") && dump("unit").contains("sum += 2 * i;"));
    assert!(dump("plan").contains("copy of sum, for each thread, reduces sum by + over the grid"));
    assert!(dump("cuda").contains("__global__"));
    assert!(dump("host").contains("rex_offload_init()"));
    assert_eq!(tree.list(""), ["a.c"]);
}

#[test]
fn run_passes_on_arguments_status_and_folder() {
    let program = r#"#include <stdio.h>
int main(int count, char **words)
{
    for (int i = 1; i < count; i++)
        printf("[%s]", words[i]);
    return fopen("input.txt", "r") ? 7 : 0;
}
"#;
    let tree = Tree::new(&[("src/echo.c", program), ("input.txt", "")]);
    let outcome = tree.rex(&["run", "src", "--", "-v", "two words", ""]).exits(7);
    assert_eq!(outcome.stdout, "[-v][two words][]");
}
