//! The output folder: what is in it, and what rex will not do to it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{self, Run, Tree};
use crate::{BAD_PROGRAM, C_PROGRAM, FORTRAN_PROGRAM};

const SOURCES: [&str; 3] = ["batch", "--emit", "sources"];

#[test]
fn the_output_mirrors_the_tree_and_the_report_describes_it() {
    let tree = Tree::new(&[("src/a.c", C_PROGRAM)]);
    tree.rex(&["batch", "--arch", "sm_90,sm_80"]).prints("");
    let expected = [
        "rex-report.json",
        "src/a.c",
        "src/rex_lib_a.c.cu",
        "src/rex_lib_a.c.cu.lines",
        "src/rex_lib_a.c.sm_80.cubin",
        "src/rex_lib_a.c.sm_90.cubin",
    ];
    assert_eq!(tree.list("rex-out"), expected);
    assert_eq!(tree.read("src/a.c"), C_PROGRAM);

    let report = tree.report();
    let (file, region) = (&report["files"][0], &report["files"][0]["regions"][0]);
    assert_eq!(report["version"], 1);
    assert_eq!(file["cubins"]["sm_80"], "src/rex_lib_a.c.sm_80.cubin");
    assert_eq!(
        json!([region["file"], region["line"], region["procedure"], region["status"]]),
        json!(["src/a.c", 8, "main", "kernel"])
    );
    assert!(tree.read("rex-out/src/rex_lib_a.c.cu").contains(region["kernel"].as_str().unwrap()));
    assert!(region["resources"]["sm_90"]["registers"].as_u64().unwrap() > 0);
}

#[test]
fn the_output_is_the_same_in_every_checkout_and_at_any_number_of_jobs() {
    let outputs = ["1", "4"].map(|jobs| {
        let tree =
            Tree::new(&[("a.c", C_PROGRAM), ("b.f90", FORTRAN_PROGRAM), ("c.c", BAD_PROGRAM)]);
        tree.command(&SOURCES).args(["-j", jobs]).run().exits(1);
        let names = tree.list("rex-out").into_iter();
        // Line markers lead debuggers back to the checkout.
        let root = tree.path("").display().to_string();
        names
            .map(|name| (tree.read(&format!("rex-out/{name}")).replace(&root, ""), name))
            .collect::<Vec<_>>()
    });
    assert_eq!(outputs[0], outputs[1]);
}

#[test]
fn a_cubin_with_internal_symbols_is_the_same_in_every_checkout() {
    let count = "static __attribute__((noinline)) int count(void) { static int n; return n++; }\n";
    let source = count.to_owned() + &C_PROGRAM.replace("2 * i", "count()");
    let [first, second] = [(); 2].map(|()| {
        let tree = Tree::new(&[("a.c", &source)]);
        tree.rex(&["batch", "--arch", "sm_90"]).exits(0);
        fs::read(tree.path("rex-out/rex_lib_a.c.sm_90.cubin")).unwrap()
    });
    assert!(first == second);
}

#[test]
fn a_bad_file_stops_no_other_and_leaves_nothing_stale() {
    let library = C_PROGRAM.replace("main", "other");
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("b.c", &library)]);
    tree.rex(&["build", "--arch", "sm_90"]).exits(0);
    assert!(tree.path("rex-out/bin/a").exists());

    tree.write("a.c", BAD_PROGRAM);
    tree.rex(&["build", "--arch", "sm_90"]).exits(1);
    let left = ["b.c", "rex-report.json", "rex_lib_b.c.cu", "rex_lib_b.c.cu.lines"];
    assert_eq!(tree.list("rex-out"), [&left[..], &["rex_lib_b.c.sm_90.cubin"]].concat());
    let bad = &tree.report()["files"][0];
    assert_eq!(json!([bad["translated"], bad["diagnostics"][0]["line"]]), json!([false, 4]));
}

#[test]
fn outputs_go_with_their_source_and_only_then() {
    let tree = Tree::new(&[("a.c", "int a;\n"), ("b.c", "int b;\n"), ("old/c.c", "int c;\n")]);
    tree.rex(&SOURCES).exits(0);
    tree.write("rex-out/notes.txt", "mine");
    fs::remove_file(tree.path("old/c.c")).unwrap();
    tree.command(&SOURCES).arg("a.c").run().exits(0);
    assert_eq!(tree.list("rex-out"), ["a.c", "b.c", "notes.txt", "rex-report.json"]);
    assert!(!tree.path("rex-out/old").exists());
}

#[test]
fn only_what_changed_is_built_again() {
    let main = FORTRAN_PROGRAM.replace("implicit none", "use sizes").replace("1, 8", "1, n");
    let sizes = |n| format!("module sizes\n  integer, parameter :: n = {n}\nend module sizes\n");
    let tree = Tree::new(&[("a.f90", &main), ("z.f90", &sizes(8))]);
    tree.simulate(&["-v"]).prints("72\n").says("rex_lib_a.f90.cu");

    let modified = || tree.path("rex-out/a.f90").metadata().unwrap().modified().unwrap();
    let before = modified();
    tree.simulate(&["-v"]).prints("72\n").never_says(" -o ").never_says("NVRTC");
    assert_eq!(modified(), before);

    tree.write("z.f90", sizes(3));
    tree.simulate(&[]).prints("12\n");
}

#[test]
fn a_file_is_translated_again_when_anything_that_it_read_changes() {
    let main = "#include <outside.h>\n#include <size.h>\n#define TARGET _Pragma(\"omp target\")\n\
                int main(void)\n{\n    int x = 0;\n    TARGET\n    x = SIZE + OUTSIDE + FLAG;\n    return x;\n}\n";
    let tree = Tree::new(&[
        ("a.c", main),
        ("b.c", "int b;\n"),
        ("first/other.h", ""),
        ("second/size.h", "#define SIZE 101\n"),
        ("system/outside.h", "#define OUTSIDE 201\n"),
        ("rex.toml", "include-paths = ['first', 'second']\nc.flags = ['-isystem', 'system']"),
    ]);
    let batch = |flag| tree.command(&SOURCES).args(["-v", flag]).run().exits(0);
    let cuda_has = |text| assert!(tree.read("rex-out/rex_lib_a.c.cu").contains(text), "{text}");

    let (cold, report) = (batch("-DFLAG=301").stderr, tree.report());
    let warm = batch("-DFLAG=301").never_says(" -E ").says("warning[trap]").stderr;
    assert!(cold.ends_with(&warm), "{cold}{warm}");
    assert_eq!(tree.report(), report);

    tree.write("second/size.h", "#define SIZE 102\n");
    batch("-DFLAG=301").never_says("b.c");
    cuda_has("102");
    tree.write("first/size.h", "#define SIZE 103\n");
    batch("-DFLAG=301");
    cuda_has("103");
    tree.write("system/outside.h", "#define OUTSIDE 202\n");
    batch("-DFLAG=301");
    cuda_has("202");
    batch("-DFLAG=302");
    cuda_has("302");
}

#[test]
fn a_fortran_file_is_translated_again_when_what_it_borrowed_changes() {
    let main = "program main\nuse outer\ninteger, external :: far\ninteger :: x\n\
                !$omp target map(x)\nx = near(x) + far()\n!$omp end target\nend\n";
    let outer = "module outer\nuse inner\ncontains\ninteger function near(x)\ninteger :: x\n\
                 near = x + size\nend function\nend module\n";
    let inner = |body| format!("module inner\n{body}\nend module\n");
    let far = |value| format!("integer function far()\n!$omp declare target\nfar = {value}\nend\n");
    let tree = Tree::new(&[
        ("app/main.f90", main),
        ("outer.f90", outer),
        ("inner.f90", &inner("include 'size.inc'")),
        ("second/size.inc", "integer, parameter :: size = 101\n"),
        ("far.f90", &far(201)),
        ("other.f90", "subroutine other\nend\n"),
        ("rex.toml", "include-paths = ['first', 'second']"),
    ]);
    let gives = |text| {
        tree.rex(&SOURCES).exits(0);
        let cuda = tree.read("rex-out/app/rex_lib_main.f90.cu");
        assert!(cuda.contains(text), "{text}\n{cuda}");
    };
    let stored = || {
        let folder = tree.path("rex-out/.rex/translations");
        let modified = |entry: fs::DirEntry| entry.metadata().unwrap().modified().unwrap();
        BTreeSet::from_iter(folder.read_dir().unwrap().flatten().map(modified))
    };
    gives("101");
    let before = stored();
    tree.write("other.f90", "subroutine another\nend\n");
    gives("201");
    assert_eq!(stored().difference(&before).count(), 1);

    tree.write("second/size.inc", "integer, parameter :: size = 102\n");
    gives("102");
    tree.write("first/size.inc", "integer, parameter :: size = 103\n");
    gives("103");
    tree.write("inner.f90", inner("integer, parameter :: size = 104"));
    gives("104");
    tree.write("app/nearer.f90", far(202));
    gives("202");
    fs::remove_file(tree.path("app/nearer.f90")).unwrap();
    gives("201");
    fs::remove_file(tree.path("far.f90")).unwrap();
    tree.rex(&SOURCES).exits(1).says("`far`");
}

#[test]
fn a_file_that_rex_did_not_create_is_never_replaced() {
    let tree = Tree::new(&[("src/a.c", "int a;\n"), ("src/b.c", "int b;\n"), ("keep/b.c", "mine")]);
    let batch = |out| tree.command(&SOURCES).args(["src", "--out", out]).run();
    batch("keep").exits(2).says("keep/b.c` is in the way");
    batch("src").exits(2).says("holds the source");
    batch(".").exits(2).says("holds the source");
    assert_eq!(tree.list(""), ["keep/b.c", "src/a.c", "src/b.c"]);
    assert_eq!(tree.read("keep/b.c"), "mine");
}

#[test]
fn a_link_in_the_output_folder_is_not_followed() {
    let tree = Tree::new(&[("src/a.c", C_PROGRAM)]);
    tree.rex(&SOURCES).exits(0);
    fs::remove_dir_all(tree.path("rex-out/src")).unwrap();
    symlink("../src", tree.path("rex-out/src")).unwrap();
    tree.rex(&SOURCES).exits(2).says("is in the way");
    assert_eq!(tree.list("src"), ["a.c"]);
    assert_eq!(tree.read("src/a.c"), C_PROGRAM);
}

#[test]
fn the_next_run_repairs_what_a_killed_one_left() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    tree.rex(&SOURCES).exits(0);
    let (cuda, journal) = ("rex-out/rex_lib_a.c.cu", "rex-out/.rex/journal");
    let whole = tree.read(cuda);
    tree.write(cuda, &whole[..20]);
    tree.write(journal, tree.read(journal) + "[\"half a li");
    tree.write("rex-out/.rex/scratch/left-over", "");
    tree.rex(&SOURCES).exits(0);
    assert_eq!(tree.read(cuda), whole);
    assert!(tree.list("rex-out/.rex/scratch").is_empty());

    tree.write(journal, tree.read(journal).replace("version 1", "version 2"));
    tree.rex(&SOURCES).exits(2).says("another release");
}

#[test]
fn runs_at_once_take_turns() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| tree.simulate(&[]).prints("56\n"));
        }
    });
}

#[test]
fn a_full_disk_leaves_no_part_of_a_file() {
    let long = format!("int a; /* {} */\n", "x".repeat(100_000));
    let tree = Tree::new(&[("a.c", "int a;\n")]);
    tree.rex(&SOURCES).exits(0);
    tree.write("a.c", &long);
    let mut limited = support::command("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$@""#, "sh", support::REX]);
    limited.current_dir(tree.path("")).args(SOURCES).run().exits(2).says("cannot write");
    assert!(tree.list("rex-out").is_empty());
    tree.rex(&SOURCES).exits(0);
    assert!(tree.read("rex-out/a.c").ends_with(&long));
}

#[test]
fn an_output_that_has_become_an_input_is_kept() {
    let tree = Tree::new(&[("a.c", crate::C_PROGRAM)]);
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    std::fs::rename(tree.path("a.c"), tree.path("rex-out/a.c")).unwrap();
    std::os::unix::fs::symlink("rex-out/a.c", tree.path("a.c")).unwrap();
    tree.rex(&["batch", "--emit", "sources"]).exits(2).says("one of rex's outputs");
    assert_eq!(tree.read("a.c"), crate::C_PROGRAM);
}

#[test]
fn a_new_header_is_noticed_wherever_it_hides_the_old_one() {
    let c = "#include \"sub/x.h\"\n#if __has_include(<other/y.h>)\n#error found\n#endif\n";
    let tree = Tree::new(&[
        ("src/a.c", c),
        ("src/b.f90", "include '../up/x.inc'\nend\n"),
        ("first/a/sub/.keep", ""),
        ("first/a/other/.keep", ""),
        ("first/up/.keep", ""),
        ("second/a/sub/x.h", ""),
        ("second/up/x.inc", ""),
    ]);
    let batch =
        || tree.rex(&["batch", "src", "--emit=sources", "--out=out", "-Ifirst/a", "-Isecond/a"]);
    for (name, text, message) in [
        ("first/a/sub/x.h", "#error hidden\n", "hidden"),
        ("first/a/other/y.h", "", "found"),
        ("first/up/x.inc", "!$omp target nowiat\n!$omp end target\n", "nowiat"),
    ] {
        batch().exits(0);
        tree.write(name, text);
        batch().exits(1).says(message);
        std::fs::remove_file(tree.path(name)).unwrap();
    }
}
