//! `rex init` and `rex completions`.

use crate::support::{self, Run, Tree};
use crate::{C_PROGRAM, FORTRAN_PROGRAM};

#[test]
fn the_first_configuration_translates_the_tree_and_is_never_replaced() {
    let tree = Tree::new(&[
        ("c [\"x\"]/sum.c", &format!("#include \"sizes/n.h\"\n#include \"part.c\"\n{C_PROGRAM}")),
        ("c [\"x\"]/part.c", "#ifndef N\n#error not a file of its own\n#endif\n"),
        ("include/sizes/n.h", "#include <more.h>\n"),
        ("vendor/more.h", "#define N 4\n"),
        ("f/twice.f90", &FORTRAN_PROGRAM.replace("implicit none", "use kinds")),
        ("lib/kinds.f90", "module kinds\nend module\n"),
    ]);
    tree.rex(&["init"]).exits(0).says("2 main programs");
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    let report = tree.report();
    let files = report["files"].as_array().unwrap().iter();
    let programs: Vec<_> = files.map(|file| file["program"].as_str()).collect();
    assert_eq!(programs, ["sum", "twice", "twice"].map(Some));

    tree.write("rex.toml", "# mine");
    tree.rex(&["init"]).exits(2).says("already exists");
    assert_eq!(tree.read("rex.toml"), "# mine");
}

#[test]
fn programs_that_share_a_library_share_a_table() {
    let module = |name: &str, text: &str| format!("module {name}\n{text}\nend module\n");
    let offloads = "contains\nsubroutine s\n!$omp target\n!$omp end target\nend subroutine";
    let tree = Tree::new(&[
        ("lib/grid.f90", &module("grid", "use kernels")),
        ("lib/io.f90", &module("io", "")),
        ("lib/cpu/kernels.f90", &module("kernels", "")),
        ("lib/gpu/kernels.f90", &module("kernels", offloads)),
        ("app/model.f90", "use grid\nuse io\nend\n"),
    ]);
    ["a", "b", "c"]
        .iter()
        .for_each(|it| tree.write(format!("app/test_{it}.f90"), "use grid\nend\n"));
    tree.rex(&["init"]).exits(0);
    let text = tree.read("rex.toml");
    assert_eq!(
        Vec::from_iter(text.lines().filter(|it| !it.is_empty() && !it.starts_with('#'))),
        [
            "version = 1",
            r#"exclude = ["lib/cpu/kernels.f90"]"#,
            "[[program]]",
            r#"each = ["app/*.f90"]"#,
            r#"files = ["lib"]"#
        ]
    );
    tree.rex(&["check", "--program", "app/test_b"]).exits(0).says("4 files, 1 of 1 region");
}

#[test]
fn a_tree_without_sources_gets_no_configuration() {
    let tree = Tree::new(&[("notes.txt", "")]);
    tree.rex(&["init"]).exits(2).says("has no C, C++ or Fortran source");
    assert_eq!(tree.list(""), ["notes.txt"]);
}

#[test]
fn bash_completes_commands_options_and_values() {
    let tree = Tree::new(&[]);
    tree.write("rex.bash", tree.rex(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let script = "source rex.bash; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1)); \
                      _rex rex \"${@: -1}\" \"${@: -2:1}\"; echo \"${COMPREPLY[@]}\"";
        let mut bash = support::command("bash");
        bash.current_dir(tree.path("")).args(["-c", script, "bash"]).args(words.split(' '));
        bash.run()
    };
    complete("rex ver").prints("verify\n");
    complete("rex verify --sav").prints("--save-baseline\n");
    complete("rex run --device s").prints("sim\n");
}

#[test]
fn a_failed_write_leaves_no_file() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    let mut full = support::command("sh");
    full.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$0" init"#, support::REX]);
    full.current_dir(tree.path("")).run().exits(2).says("rex.toml");
    assert_eq!(tree.list(""), ["a.c"]);
}
