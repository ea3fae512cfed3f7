//! Hand-tuned kernels. Each replacement here gives another result, which shows that it ran.

use crate::support::{self, REX, Run, Tree};
use crate::{C_PROGRAM, FORTRAN_PROGRAM, STRIDED_PROGRAM};

/// Has `rex tune` copy the kernel at a place, and changes its factor from 2 to 3.
fn tune(tree: &Tree, place: &str) {
    tune_with(tree, &[place]);
}

fn tune_with(tree: &Tree, arguments: &[&str]) {
    let table = tree.rex(&[&["tune"], arguments, &["tuned/my kernel.cu"]].concat()).exits(0).stdout;
    tree.write("rex.toml", format!("architectures = ['sm_90']\n{table}"));
    edit(tree, "tuned/my kernel.cu", "2 * i", "3 * i");
}

#[track_caller]
fn edit(tree: &Tree, name: &str, old: &str, new: &str) {
    assert!(tree.read(name).contains(old), "{}", tree.read(name));
    tree.write(name, tree.read(name).replacen(old, new, 1));
}

#[test]
fn a_tuned_kernel_runs_and_follows_its_region() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    tune(&tree, "a.f90:7");
    let helper = "#include <cstdint>\n__device__ int thrice(int i) { return 3 * i; }\n";
    let tuned = helper.to_owned() + &tree.read("tuned/my kernel.cu").replace("3 * i", "thrice(i)");
    tree.write("tuned/my kernel.cu", &tuned);
    tree.write("a.f90", format!("! The region moves down.\n\n{FORTRAN_PROGRAM}"));
    tree.simulate(&[]).prints("108\n").says("1 tuned by hand");
    assert_eq!(tree.report()["files"][0]["regions"][0]["replacement"], "tuned/my kernel.cu");
    assert_eq!(tree.read("tuned/my kernel.cu"), tuned);
    let verified = tree.rex(&["verify", "--device", "sim"]).exits(1);
    verified.says("the plain translation agrees").says("hand-tuned");
    assert_eq!(tree.read("rex-out/rex-verify/a/plain/stdout"), "72\n");
    tree.rex(&["tune", "a.f90:7", "tuned/my kernel.cu"]).exits(2).says("exists");

    edit(&tree, "tuned/my kernel.cu", "return 3 * i;", "return *(volatile int *)16;");
    tree.simulate(&[]).fails().says("tuned/my kernel.cu:2");
}

#[test]
fn one_tuned_kernel_stands_for_both_of_a_pair() {
    let tree = Tree::new(&[("a.f90", STRIDED_PROGRAM)]);
    tune(&tree, "a.f90:9");
    tree.simulate(&["--", "reversed"]).prints(" 3 6 9 9 6 3\n");
}

#[test]
fn a_region_that_no_longer_fits_is_refused() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    tune(&tree, "a.f90:5");
    let batch = |source: String| {
        tree.write("a.f90", source);
        tree.rex(&["batch", "--emit", "sources"])
    };
    batch(FORTRAN_PROGRAM.into()).exits(0);

    let wider = batch(FORTRAN_PROGRAM.replace("integer ::", "integer(8) ::"));
    wider.exits(1).says("parameters no longer match").says("a.f90:5").says("long *total_data");
    assert_eq!(tree.list("rex-out"), ["rex-report.json"]);

    let region = "  total = 0\n  !$omp target map(total)\n  total = 0\n  !$omp end target\n";
    batch(FORTRAN_PROGRAM.replace("  total = 0\n", region)).exits(1).says("`number = 2`");
    batch("program twice\nend\n".into()).exits(1).says("has no kernel number 1 in `twice`");

    let changed = FORTRAN_PROGRAM.replace("2 * i", "5 * i");
    let message = batch(changed.clone()).exits(1).says("has changed since").stderr;
    let setting = message.split('`').find(|part| part.starts_with("fingerprint")).unwrap();
    edit(&tree, "rex.toml", "fingerprint", &format!("{setting} #"));
    batch(changed.clone()).exits(0);

    edit(&tree, "tuned/my kernel.cu", "void *rex_scratch", "char *rex_scratch");
    batch(changed.clone()).exits(1).says("parameters no longer match");
    edit(&tree, "rex.toml", "my kernel", "lost");
    batch(changed).exits(2).says("lost.cu").says("rex.toml:3");
}

#[test]
fn the_stand_ins_take_a_tuned_kernel_and_notice_its_edits() {
    let makefile = "a: a.o\n\t$(CC) $< -o $@\na.o: ../a.c\n\t$(CC) -MMD -c $<\n-include a.d\n";
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("build/Makefile", makefile)]);
    tune(&tree, "a.c:8");
    let make = |arguments: &[&str]| {
        let mut make = support::command("make");
        make.current_dir(tree.path("build")).env("REX_SIMULATOR", "1").env_remove("MAKEFLAGS");
        make.arg(format!("CC={REX} cc")).args(arguments).run()
    };
    make(&[]).exits(0);
    tree.rex(&["simulate", "build/a"]).prints("84\n");

    edit(&tree, "tuned/my kernel.cu", "3 * i", "4 * i");
    make(&["-q", "a.o"]).exits(1);
    tree.rex(&["cc", "build/a.o"]).exits(1).says("out of date").says("my kernel.cu");
}

#[test]
fn the_plain_translation_does_without_a_table_that_does_not_fit() {
    let tree = Tree::new(&[("a.f90", STRIDED_PROGRAM)]);
    tune(&tree, "a.f90:9");
    edit(&tree, "a.f90", "2 * i", "5 * i");
    tree.rex(&["check"]).exits(1).says("has changed since");
    tree.rex(&["check", "--no-optimize"]).exits(0).says("does without").never_says("tuned by hand");
}

/// Prints 0.
const SCALED_PROGRAM: &str = "program scaled
  integer, parameter :: n = 300
  integer :: a(n, 3), i, j, base
  base = 5
  !$omp target teams loop map(to: base) map(from: a)
  do j = 1, 3
    !$omp loop
    do i = 1, n
      a(i, j) = base + j + 2 * i
    end do
  end do
  !$omp target parallel do map(a)
  do i = 1, n
    a(i, 1) = a(i, 1) - 2 * i
  end do
  print '(i0)', sum(a(:, 1)) - 6 * n
end program
";

/// The plain translation stands for a release that knows fewer shortcuts.
#[test]
fn a_kernel_keeps_its_launch_when_lowering_knows_better() {
    let tree = Tree::new(&[("a.f90", SCALED_PROGRAM)]);
    let generated = tree.rex(&["dump", "plan"]).exits(0).stdout;
    for shortcut in ["base by value", "a thread for each iteration", "along y", "for one team"] {
        assert!(generated.contains(shortcut), "{generated}");
    }
    tune_with(&tree, &["--no-optimize", "a.f90:5"]);
    let second = tree.rex(&["tune", "--no-optimize", "a.f90:12", "b.cu"]).exits(0).stdout;
    assert!(second.contains("one-team = true"), "{second}");
    tree.write("rex.toml", tree.read("rex.toml") + &second);
    // It is right only for the one team that its table promises.
    edit(&tree, "b.cu", "- 2 * i", "- 2 * i * gridDim.x");
    tree.simulate(&[]).prints("45150\n").says("2 tuned by hand").never_says("warning");
    tree.rex(&["check", "--no-optimize"]).exits(0).says("2 tuned by hand");
}

const RECORDED_TABLES: &str = r#"
[[kernel]]
file = "a.f90"
procedure = "scaled"
replacement = "a.cu"
fingerprint = "ff83d4c0262b"
premises = { restricted = ["a"], unchanged = ["base"] }

[kernel.launch]
axes = [["i"], ["j"]]
parameters = [{ mapped = "a" }, { current-value = "base" }, { present-copy = "base" }]
scheme = "loop"
thread-per-iteration = true

[[kernel]]
file = "b.c"
procedure = "main"
replacement = "b.cu"
fingerprint = "cd993e656354"
launch = { axes = [["i"]], parameters = [{ mapped = "sum" }, "scratch"], scheme = "loop" }
"#;

/// Users have these in their `rex.toml`, so no change of rex may alter what they stand for.
#[test]
fn recorded_tables_stay_valid() {
    let tree = Tree::new(&[("a.f90", SCALED_PROGRAM), ("b.c", C_PROGRAM)]);
    let parameters = "void *, int *a_data, rex::Slot<int> base_slot, int *base_mapped";
    tree.write("a.cu", format!("void REX_KERNEL({parameters}) {{}}"));
    tree.write("b.cu", "void REX_KERNEL(void *, int *sum_data, void *rex_scratch) {}");
    tree.write("rex.toml", RECORDED_TABLES);
    tree.rex(&["check"]).exits(0).says("2 tuned by hand").never_says("warning");
}

#[test]
fn what_a_kernel_has_built_in_is_checked() {
    let tree = Tree::new(&[("a.f90", SCALED_PROGRAM)]);
    tune(&tree, "a.f90:5");
    let check = |old, new| {
        assert!(SCALED_PROGRAM.contains(old));
        tree.write("a.f90", SCALED_PROGRAM.replacen(old, new, 1));
        tree.rex(&["check"])
    };
    check("map(from: a)", "map(a) nowait").exits(0).says("1 tuned by hand");
    check("n = 300", "n = 400").exits(1).says("has changed since");
    check("map(to: base)", "").exits(1).says("must now pass other parameters");
    check("map(from: a)", "num_teams(2)").exits(1).says("a thread for each iteration");
}

#[test]
fn a_premise_is_proved_again() {
    let source = "void f(int *restrict a, int *restrict b) {\n\
                  #pragma omp target teams loop map(a[:8], b[:9])\n\
                  for (int i = 0; i < 8; i++) a[i] = b[8] + 2 * i;\n}\n";
    let tree = Tree::new(&[("a.c", source)]);
    tune(&tree, "a.c:2");
    tree.write("a.c", source.replace("restrict", ""));
    tree.rex(&["check"]).exits(1).says("takes `a` to be restricted").says("remove it from");
    edit(&tree, "rex.toml", r#"restricted = ["a", "b"]"#, "");
    tree.rex(&["check"]).exits(0).says("1 tuned by hand");
}

#[test]
fn a_table_without_a_launch_works_or_says_what_to_do() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    tune(&tree, "a.f90:5");
    let table = "version = 1\n[[kernel]]\nfile = 'a.f90'\nprocedure = 'twice'\n\
                 replacement = 'tuned/my kernel.cu'\n";
    tree.write("rex.toml", format!("{table}fingerprint = '2c402d08eab9'"));
    let warning = tree.rex(&["check"]).exits(0).says("1 tuned by hand").stderr;
    let lines = warning.lines().map(str::trim).skip_while(|line| !line.starts_with("fingerprint"));
    let ending = Vec::from_iter(lines.take_while(|line| !line.starts_with("rex:"))).join("\n");
    tree.write("rex.toml", format!("{table}{ending}"));
    tree.rex(&["check"]).exits(0).says("1 tuned by hand").never_says("warning");

    tree.write("rex.toml", format!("{table}fingerprint = '000000000000'"));
    tree.rex(&["check"]).exits(1).says("a new release").says("rex tune a.f90:5 NEW.cu");
}

#[test]
fn one_tuned_kernel_stands_for_all_the_stages_of_its_region() {
    let program = "integer :: a(400), i\n!$omp target\ndo i = 1, 400\na(i) = 2 * i\nend do\n\
                   a(2:) = a(:399)\n!$omp end target\nprint '(i0)', a(400)\nend\n";
    let tree = Tree::new(&[("a.f90", program)]);
    tree.rex(&["batch", "--emit", "sources", "--html"]).exits(0).says("3 kernels");
    let stages = tree.report()["files"][0]["regions"][0]["stages"].clone();
    let lines = stages.as_array().unwrap().iter().map(|stage| stage["line"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(lines), [3, 6, 6]);

    tune(&tree, "a.f90:2");
    tree.simulate(&[]).prints("1197\n").says("1 tuned by hand");
    assert!(tree.report()["files"][0]["regions"][0]["stages"].is_null());
}
