//! `rex.toml`, and trees with several programs.

use crate::support::{Run, Tree, command};
use crate::{BAD_PROGRAM, C_PROGRAM, FORTRAN_PROGRAM};

#[test]
fn a_fault_in_the_configuration_is_located() {
    let check = |config| Tree::new(&[("a.f90", "end\n"), ("rex.toml", config)]).rex(&["check"]);
    check("version = 1\n[c]\nflag = []\n").exits(2).says("rex.toml:3:1").says("`flags`?");
    check("version = 9\n").exits(2).says("rex.toml:1:11");
    check("\nfortran.flags = ['-O2', '-freal-4-real-8']").exits(2).says("rex.toml:2:25");
    check("[[program]]\nname = 'a'\nfiles = ['b.c']\n").exits(2).says("no source file matches");
    check("[[program]]\nname = '../a'\nfiles = ['a.c']\n").exits(2).says("rex.toml:1:1");
}

#[test]
fn the_nearest_configuration_holds_and_flags_override_it() {
    let config = "exclude = ['src/old']\ndefines = ['N=3']\nout = 'built'\n";
    let tree = Tree::new(&[
        ("rex.toml", "not even TOML"),
        ("app/rex.toml", config),
        ("app/src/a.c", C_PROGRAM),
        ("app/src/old/a.c", BAD_PROGRAM),
    ]);
    tree.simulate(&["app/src"]).prints("6\n");
    assert!(tree.path("app/built/src/a.c").exists());
    tree.simulate(&["app/src", "-DN=4"]).prints("12\n");
}

#[test]
fn a_configuration_may_be_kept_apart_from_its_tree() {
    let tree = Tree::new(&[
        ("settings/app.toml", "include = ['src']\ninclude-paths = ['headers']\nout = 'out'\n"),
        ("settings/headers/size.h", ""),
        ("app/src/a.c", "#include <size.h>\n"),
        ("app/tests/b.c", BAD_PROGRAM),
    ]);
    tree.rex(&["batch", "app", "--config", "settings/app.toml"]).exits(0);
    assert_eq!(tree.list("settings/out"), ["rex-report.json", "src/a.c"]);
}

#[test]
fn an_override_holds_for_its_files_only() {
    let config = "defines = ['N=1']\n[[override]]\nfiles = ['free.f']\n\
                  flags = ['-ffree-form', '-cpp']\ndefines = ['N=3']\n";
    let free = FORTRAN_PROGRAM.replace("1, 8", "1, N");
    let tree = Tree::new(&[("free.f", &free), ("a.c", C_PROGRAM), ("rex.toml", config)]);
    tree.simulate(&["free.f"]).prints("12\n");
    tree.simulate(&["a.c"]).prints("0\n");
}

#[test]
fn linking_needs_one_main_program() {
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("b.f90", FORTRAN_PROGRAM), ("c.c", "int c;\n")]);
    tree.rex(&["build"]).exits(2).says("several main programs").says("[[program]]");
    tree.rex(&["run", "c.c"]).exits(2).says("main program");
}

#[test]
fn one_file_may_be_in_several_programs() {
    let config = "[[program]]\nname = 'small'\nfiles = ['*.c']\ndefines = ['N=2']\n\
                  [[program]]\nname = 'large'\nfiles = ['*.c']\ndefines = ['N=100']\n";
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("rex.toml", config)]);
    tree.simulate(&[]).exits(2).says("--program").says("large, small");
    tree.simulate(&["--program", "tiny"]).exits(2).says("large, small");

    tree.rex(&["build"]).exits(0);
    for (name, output) in [("small", "2\n"), ("large", "9900\n")] {
        let mut program = command(tree.path("rex-out/bin").join(name));
        program.env("OMP_TARGET_OFFLOAD", "disabled").run().prints(output);
    }
    tree.simulate(&["--program", "large"]).prints("9900\n");
}

#[test]
fn each_match_is_a_program_with_its_own_modules() {
    let main = "program show\n  use own\n  use shared\n  print '(i0)', base + extra\nend\n";
    let module = |name, text| format!("module {name}\n  integer, parameter :: {text}\nend\n");
    let tree = Tree::new(&[
        ("rex.toml", "[[program]]\neach = ['apps/*']\nfiles = ['lib']\n"),
        ("lib/shared.f90", &module("shared", "base = 10")),
        ("apps/one/main.f90", main),
        ("apps/one/own.f90", &module("own", "extra = 1")),
        ("apps/two/main.f90", main),
        ("apps/two/own.f90", &module("own", "extra = 2")),
    ]);
    tree.rex(&["build"]).exits(0).says("bin/apps/one").says("bin/apps/two");
    tree.simulate(&["apps/one/main.f90"]).prints("11\n");
    tree.simulate(&["--program", "apps/two"]).prints("12\n");
}

#[test]
fn fused_multiply_add_can_be_turned_off() {
    let source =
        "void f(double *a)\n{\n#pragma omp target map(a[0 : 3])\n    a[0] += a[1] * a[2];\n}\n";
    let tree = Tree::new(&[("a.c", source)]);
    let cubin = |flags: &[&str]| {
        tree.rex(&[&["batch", "--arch", "sm_90"], flags].concat()).exits(0);
        tree.read("rex-out/rex_lib_a.c.sm_90.cubin")
    };
    // ptxas records its options in the CUBIN.
    assert!(!cubin(&[]).contains("-fmad false"));
    assert!(cubin(&["--no-fused-multiply-add"]).contains("-fmad false"));
}

#[test]
fn do_concurrent_is_offloaded_on_request() {
    let source = "program p\n  integer :: i, a(4)\n  do concurrent (i = 1:4)\n    a(i) = i * i\n  \
                  end do\n  print '(i0)', sum(a)\nend\n";
    let tree = Tree::new(&[("a.f90", source)]);
    tree.rex(&["check"]).exits(0).says("0 kernels");
    tree.write("rex.toml", "offload-do-concurrent = true");
    tree.simulate(&[]).prints("30\n").says("1 kernel");
}

/// Its `last` reaches the host only under OpenMP 4.0, and `copy` is only read.
const SCALARS: &str = "integer :: last, copy(4), a(4)
last = 0
copy = 7
!$omp target
a = copy
last = copy(1)
!$omp end target
print '(i0)', last
end
";

#[test]
fn a_change_of_switches_translates_again() {
    let tree = Tree::new(&[("a.f90", SCALARS)]);
    let host_file = |options: &[&str]| {
        tree.rex(&[&["batch", "--emit", "sources"], options].concat()).exits(0);
        tree.read("rex-out/a.f90")
    };
    let (usual, plain) = (host_file(&[]), host_file(&["--no-optimize"]));
    let old = host_file(&["--openmp-version", "4.0"]);
    assert!(plain != usual && old != usual && old != plain);
    for (setting, expected) in [
        ("optimize = false", plain),
        ("openmp-version = '4.0'", old),
        ("openmp-version = '4.5'", usual),
    ] {
        tree.write("rex.toml", setting);
        assert_eq!(host_file(&[]), expected, "{setting}");
    }
}

#[test]
fn the_stand_ins_follow_the_switches() {
    let tree = Tree::new(&[("a.f90", SCALARS), ("rex.toml", "openmp-version = '4.0'")]);
    let kernels = |option: Option<&str>, variable: &str| {
        let mut fc = tree.command(&["fc", "a.f90"]);
        fc.args(option).env("REX_OPTIMIZE", variable).env("REX_SIMULATOR", "1").run().exits(0);
        let files = tree.list("a.out.rex").into_iter();
        let cuda = files.filter(|name| name.ends_with("a.f90.cu"));
        String::from_iter(cuda.map(|name| tree.read(&format!("a.out.rex/{name}"))))
    };
    assert!(kernels(None, "").contains("__restrict__"));
    assert!(!kernels(None, "0").contains("__restrict__"));
    assert!(!kernels(Some("--no-optimize"), "").contains("__restrict__"));
    tree.rex(&["simulate", "./a.out"]).prints("7\n");
}
