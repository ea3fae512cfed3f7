//! Awkward paths and encodings, and regions in headers.

use std::os::unix::fs::symlink;

use crate::support::{Run, Tree};
use crate::{BAD_PROGRAM, C_PROGRAM, FORTRAN_PROGRAM};

/// With a byte-order mark, CRLF, tabs, a Latin-1 comment and no final newline.
fn roughen(text: &str) -> Vec<u8> {
    let text = text.trim_end().replace('\n', "\r\n").replace("    ", "\t");
    let parts: Vec<_> = text.split(" twice").map(str::as_bytes).collect();
    let (last, rest) = parts.split_last().unwrap();
    [&b"\xef\xbb\xbf"[..], &rest.join(&b" twice"[..]), b" doubl\xe9", last].concat()
}

#[test]
fn a_rough_file_gives_the_clean_files_result() {
    let tree = Tree::new(&[]);
    tree.write("a.c", roughen(C_PROGRAM));
    tree.write("b.f90", roughen(&FORTRAN_PROGRAM.replace("end program twice", "end")));
    tree.simulate(&["a.c"]).prints("56\n");
    tree.simulate(&["b.f90"]).prints("72\n");
}

#[test]
fn an_error_is_shown_in_a_file_that_is_not_utf8() {
    let tree = Tree::new(&[]);
    tree.write("a.c", [b"/* d\xe9j\xe0 vu */ ", BAD_PROGRAM.as_bytes()].concat());
    tree.rex(&["check"]).exits(1).says("a.c:4:").says("nowiat");
}

#[test]
fn a_path_stays_text() {
    let folder = "caf\u{e9} $HOME, `echo RAN >&2`; 'x' \"y\"";
    let tree = Tree::new(&[]);
    tree.write(format!("{folder}/c/-sub dir/$a \"b\", \u{e9}.c"), C_PROGRAM);
    tree.write(format!("{folder}/f/@it's $1.f90"), FORTRAN_PROGRAM);
    tree.simulate(&[&format!("{folder}/c")]).prints("56\n").never_says("RAN");
    tree.simulate(&["-g", &format!("{folder}/f")]).prints("72\n").never_says("RAN");
}

#[test]
fn discovery_skips_what_is_not_the_trees_own() {
    let tree = Tree::new(&[
        ("a.c", "int a;\n"),
        (".hidden/b.c", BAD_PROGRAM),
        ("build/CMakeCache.txt", ""),
        ("build/probe.c", BAD_PROGRAM),
        ("other/rex.toml", ""),
        ("other/c.c", BAD_PROGRAM),
    ]);
    symlink(".", tree.path("loop")).unwrap();
    tree.rex(&["batch", "--out", "first"]).exits(0).says("1 file,");
    tree.rex(&["batch", "--out", "second"]).exits(0).says("1 file,");
}

#[test]
fn an_unreadable_file_is_that_files_error() {
    let tree = Tree::new(&[("a.c", "int a;\n")]);
    symlink("nowhere", tree.path("b.f90")).unwrap();
    tree.command(&["batch"]).run().exits(1).says("cannot read this file").says("b.f90");
    assert!(tree.path("rex-out/a.c").exists());
}

const SCALED: &str = "static int scaled(int x)
{
#if FACTOR > 0
#pragma omp target map(tofrom : x)
#endif
    x *= FACTOR;
    return x;
}
";

#[test]
fn a_header_is_right_for_each_file_that_includes_it() {
    let user = |name: &str, factor: i32| {
        format!(
            "#define FACTOR {factor}\n#include \"all.h\"\nint {name}(void) {{ return scaled(5); }}\n"
        )
    };
    let main = r#"#include <stdio.h>
int two(void), three(void), negative(void);
int main(void) { printf("%d %d %d\n", two(), three(), negative()); }
"#;
    let tree = Tree::new(&[
        ("include/all.h", "#include \"detail/scaled.h\"\n"),
        ("include/detail/scaled.h", SCALED),
        ("src/two.c", &user("two", 2)),
        ("src/three.c", &user("three", 3)),
        ("src/negative.c", &user("negative", -1)),
        ("src/main.c", main),
    ]);
    tree.simulate(&["-I", "include"]).prints("10 15 -5\n").says("2 kernels");
    assert_eq!(tree.report()["files"][3]["host_file"], "src/two.c");
}

#[test]
fn a_header_outside_the_root_is_rewritten_too() {
    let main = r#"#include <stdio.h>
#include "../common/factor.h"
#include "../common/scaled.h"
int main(void) { printf("%d\n", scaled(5)); }
"#;
    let tree = Tree::new(&[
        ("common/factor.h", "#define FACTOR 4\n"),
        ("common/scaled.h", SCALED),
        ("app/main.c", main),
    ]);
    tree.simulate(&["app"]).prints("20\n").says("1 kernel");
    assert_eq!(tree.read("common/scaled.h"), SCALED);
}

#[test]
fn a_rewritten_header_cannot_be_reached_past_the_mirror() {
    let tree = Tree::new(&[("scaled.h", SCALED), ("rex.toml", "c.compiler = 'clang-22'")]);
    let include = format!("#define FACTOR 2\n#include {:?}\n", tree.path("scaled.h"));
    tree.write("a.c", include + "int main(void) { return scaled(0); }\n");
    tree.rex(&["build"]).exits(1).says("scaled.h").says("original");
}

#[test]
fn a_region_may_stand_in_a_fortran_include_file() {
    let lines: Vec<_> = FORTRAN_PROGRAM.split_inclusive('\n').collect();
    let main = [&lines[..4], &["  include 'loop.inc'\n"], &lines[8..]].concat().concat();
    let tree = Tree::new(&[("src/a.f90", &main), ("include/loop.inc", &lines[4..8].concat())]);
    tree.simulate(&["-Iinclude"]).prints("72\n").says("1 kernel");
}

#[test]
fn a_runaway_macro_is_refused_at_its_line() {
    let doubling = (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1));
    let source = format!(
        "#define M0 \"{}\"\n{}char *s = M40;\n",
        "x".repeat(999),
        String::from_iter(doubling)
    );
    Tree::new(&[("a.c", &source)]).rex(&["check"]).exits(1).says("error[limit]").says("a.c:42:");
}

#[test]
fn a_header_that_includes_itself_twice_is_refused_at_once() {
    let tree =
        Tree::new(&[("a.c", "#include \"a.h\"\n"), ("a.h", &"#include \"a.h\"\n".repeat(2))]);
    tree.rex(&["check"]).exits(1).says("nested").says("a.h:1:");
}

#[test]
fn an_unreadable_form_is_not_taken_for_a_file_without_regions() {
    let tree = Tree::new(&[("b.f90", &FORTRAN_PROGRAM.replace('\n', "\r"))]);
    let units = "\u{feff}".encode_utf16().chain(FORTRAN_PROGRAM.encode_utf16());
    tree.write("a.f90", Vec::from_iter(units.flat_map(u16::to_le_bytes)));
    tree.rex(&["check"]).exits(1).says("UTF-16").says("CR alone");
}

#[test]
fn an_included_pipe_is_refused_at_its_line() {
    let tree = Tree::new(&[
        ("a.c", "#include \"sub/a.h\"\n"),
        ("sub/a.h", "\n#include <pipe.h>\n"),
        ("b.cpp", "#define NAME \"pipe.h\"\n#include NAME\n"),
        ("c.f90", "include 'pipe.h'\nend\n"),
    ]);
    crate::support::command("mkfifo").arg(tree.path("pipe.h")).run().exits(0);
    let refused = tree.rex(&["check", "-I.", "-j3"]).exits(1).says("not a regular file");
    refused.says("sub/a.h:2:").says("b.cpp:1:").says("c.f90:1:");
}

#[test]
fn other_files_may_have_a_byte_order_mark_and_crlf() {
    let tree = Tree::new(&[("a.c", "#if N != 2\n#error\n#endif\nint a;\n")]);
    let entry = serde_json::json!({"directory": ".", "file": "a.c", "command": "cc @flags a.c"});
    tree.write("compile_commands.json", format!("\u{feff}[\r\n{entry}]\r\n"));
    tree.write("flags", "\u{feff}-DN=2\r\n-c\r\n");
    tree.rex(&["check"]).exits(0);
    tree.rex(&["cc", "@flags", "a.c"]).exits(0);
}

#[test]
fn the_time_for_a_function_grows_with_its_regions_and_no_faster() {
    let region = format!("#pragma omp target\na[0]++;\n{}", "h++;\n".repeat(20));
    let seconds = |regions: usize| -> f64 {
        let body = region.repeat(regions);
        let tree = Tree::new(&[(
            "a.cpp",
            &format!("struct C {{ int a[1]; void f(int h) {{\n{body}}} }};"),
        )]);
        // Processor time, which other tests do not disturb.
        let mut timed = crate::support::command("bash");
        timed.args(["-c", r#"TIMEFORMAT=%U; time "$0" check -q"#, crate::support::REX]);
        timed
            .env("LC_ALL", "C")
            .current_dir(tree.path(""))
            .run()
            .exits(0)
            .stderr
            .trim()
            .parse()
            .unwrap()
    };
    let (few, many) = (seconds(200), seconds(1600));
    assert!(many < 24.0 * few, "{few} s, and {many} s for eight times the regions");
}
