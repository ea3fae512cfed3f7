//! Which directives a program follows, and the commands on one that follows OpenACC.

use serde_json::json;

use crate::support::{Run, Tree};

/// The example of the porting guide.
const PLATE: &str = include_str!("../programs/plate.f90");

const OPENACC: &str = "#pragma acc parallel loop\n";
const OPENMP: &str = "#pragma omp target teams loop\n";

fn function(name: &str, before: &str) -> String {
    format!(
        "int {name}(void) {{\nint a[9];\n{before}for (int i = 0; i < 9; i++) a[i] = i;\nreturn a[0];\n}}\n"
    )
}

/// What each file follows, and the standards of its regions.
fn followed(tree: &Tree, options: &[&str]) -> Vec<String> {
    tree.command(&["batch", "--emit", "sources"]).args(options).run().exits(0);
    let describe = |file: &serde_json::Value| {
        let regions = file["regions"].as_array().unwrap().iter().map(|it| &it["standard"]);
        let words = [&file["directives"]].into_iter().chain(regions);
        Vec::from_iter(words.map(|it| it.as_str().unwrap())).join(" ")
    };
    tree.report()["files"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn each_program_takes_the_standard_that_it_has() {
    let main = |before: String| function("main", &before);
    let tree = Tree::new(&[
        ("rex.toml", "[[program]]\neach = ['*.c', '*.f90']"),
        ("a.c", &main(format!("#ifdef _OPENACC\n{OPENACC}#endif\n"))),
        ("b.c", &main(format!("#ifdef _OPENACC\n{OPENACC}#else\n{OPENMP}#endif\n"))),
        (
            "c.c",
            &main(format!("#ifdef _OPENMP\n#pragma omp parallel for\n#else\n{OPENACC}#endif\n")),
        ),
        ("d.c", &format!("#include \"loop.h\"\n{}", main("LOOP\n".into()))),
        ("loop.h", "#define LOOP _Pragma(\"acc kernels\")\n"),
        ("e.c", &main("#if _OPENACC == 202211\n#error no directive asks for it\n#endif\n".into())),
        ("f.f90", "use openacc\ncall acc_wait_all()\nend\n"),
    ]);
    let acc = "openacc openacc";
    let expected = [acc, "openmp openmp", acc, acc, "openmp", "openacc"];
    // The second run reads the cache.
    (0..2).for_each(|_| assert_eq!(followed(&tree, &[]), expected));
}

#[test]
fn a_program_with_both_takes_openmp_and_says_so_once() {
    let tree = Tree::new(&[
        ("a.c", &function("main", OPENACC)),
        ("b.c", &function("b", OPENMP)),
        ("c.f90", "subroutine c(x)\n!$acc update self(x)\nend\n"),
    ]);
    tree.rex(&["check"]).exits(0).says("for comments").says("b.c:3").says(", 1 warning\n");
    tree.rex(&["check", "--directives", "openmp"]).exits(0).never_says("warning");
    tree.rex(&["check", "--directives", "both", "--engine", "libomptarget"])
        .exits(2)
        .says("OpenACC runs only on the direct engine");

    let openacc = ["openacc openacc", "openacc", "openacc openacc"];
    tree.write("rex.toml", "c.flags = ['-acc=gpu', '-gpu=cc80', '-Minfo=accel']");
    assert_eq!(followed(&tree, &[]), openacc);
    tree.write("rex.toml", "directives = 'both'\nc.flags = ['-acc']");
    assert_eq!(followed(&tree, &[]), ["both openacc", "both openmp", "both openacc"]);
    tree.write("rex.toml", "c.flags = ['-acc', '-gpu=deepcopy']");
    tree.rex(&["check"]).exits(2).says("cannot honour `-gpu=deepcopy`");

    tree.write("rex.toml", "");
    let entry = |file| json!({"directory": ".", "file": file, "command": format!("cc -fopenacc -c {file}")});
    tree.write("compile_commands.json", json!([entry("a.c"), entry("b.c")]).to_string());
    assert_eq!(followed(&tree, &[]), openacc);
}

#[test]
fn the_commands_speak_openacc() {
    let source = PLATE.replace("  implicit", "  use openacc\n  implicit");
    let source = source.replace("  u = 0\n", "  call acc_init(acc_device_nvidia)\n  u = 0\n");
    let tree = Tree::new(&[("plate.f90", &source), ("rex.toml", "architectures = ['sm_90']")]);
    let regions = tree.rex(&["dump", "regions"]).exits(0).stdout;
    assert!(regions.contains("copy: v") && regions.contains("in order, as "), "{regions}");
    tree.rex(&["verify", "--device", "sim"]).exits(0).says("is verified against the original");
    let profile = tree.rex(&["profile", "--device", "sim"]).exits(0).stdout;
    assert!(profile.contains("put `data copy(") && !profile.contains("target"), "{profile}");
}

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.18)
project(app C Fortran)
find_package(OpenACC REQUIRED)
add_executable(app main.F90 fill.c)
target_link_libraries(app OpenACC::OpenACC_C OpenACC::OpenACC_Fortran)
";

/// It calls the library, and has no directive.
const MAIN: &str = "use, intrinsic :: openacc
integer :: a(4) = 0
call acc_create(a)
call fill(a)
call acc_copyout(a)
print '(i0, 4i2)', _OPENACC, a
end
";

const FILL: &str = "#include <openacc.h>
void fill_(int *a) {
#pragma acc parallel loop present(a[0:4])
    for (int i = 0; i < 4; i++) a[i] = i + acc_on_device(acc_device_not_host);
}
";

#[test]
fn builds_ask_for_openacc_by_their_compilers_flags() {
    let tree = Tree::new(&[("main.F90", MAIN), ("fill.c", FILL), ("CMakeLists.txt", CMAKE_LISTS)]);
    let shell = |line: &str| {
        let rex = crate::support::REX;
        let mut shell = crate::support::command("sh");
        shell.current_dir(tree.path("")).args(["-ec", line]).env("REX_SIMULATOR", "1");
        shell.env("CC", format!("{rex} cc")).env("FC", format!("{rex} fc")).run()
    };
    let runs = |program| tree.rex(&["simulate", program]).prints("202211 1 2 3 4\n");
    shell("$CC -acc -Minfo=accel -MD -c fill.c; $FC -ta=tesla:cc90 main.F90 fill.o -o app")
        .exits(0)
        .says("fill.c:3: parallel loop in fill_")
        .says("  present: a[0:4]");
    runs("./app");
    shell("unset MAKEFLAGS; cmake -B build; cmake --build build").exits(0);
    runs("build/app");

    tree.write("gnu.c", "void fill_(int *a) {\n#pragma acc update self(a[0:4])\n}\n");
    shell("gcc -fopenacc -c gnu.c; $FC -acc main.F90 gnu.o").fails().says("__wrap_GOACC");

    tree.write("a.c", function("main", OPENACC));
    tree.write("b.c", function("b", OPENACC));
    shell("$CC -c a.c b.c").exits(0).never_says("OpenACC");
    shell("$CC a.o b.o && ./a.out").exits(0).says("a.c:3 and elsewhere were taken for comments");
}
