//! An application with a static and a shared library, built by its own Make and CMake files.

use std::process::Command;

use crate::support::{self, REX, Run, Tree};

const OUTPUT: &str = "total 112.0\n";

const KINDS: &str = "module kinds
  use iso_c_binding, only: wp => c_double
contains
  elemental real(wp) function start(i)
    integer, intent(in) :: i
    start = i
  end function
end module
";

const MAIN: &str = "program app
  use kinds
  implicit none
  interface
    subroutine stretch(a, n) bind(c)
      import wp
      real(wp) :: a(*)
      integer, value :: n
    end subroutine
    real(wp) function total(a, n) bind(c)
      import wp
      real(wp) :: a(*)
      integer, value :: n
    end function
  end interface
  real(wp) :: a(7)
  integer :: i
  a = 0
  !$omp target enter data map(alloc: a)
  !$omp target teams distribute parallel do
  do i = 1, 7
    a(i) = start(i)
  end do
  call stretch(a, 7)
  print '(a, f0.1)', 'total ', total(a, 7)
end program
";

const HEADER: &str = "#define FACTOR 4
#pragma omp declare target
double scaled(double x);
#pragma omp end declare target
";

const STRETCH: &str = r#"#include "scaled.h"
void stretch(double *a, int n)
{
#pragma omp target teams distribute parallel for map(a[0 : n])
    for (int i = 0; i < n; i++)
        a[i] = scaled(a[i]);
}
"#;

const TOTAL: &str = r#"extern "C" double total(const double *a, int n)
{
    double sum = 0;
#pragma omp target teams distribute parallel for map(to : a[0 : n]) reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += a[i];
    return sum;
}
"#;

const MAKEFILE: &str = "-include rex.mk
FLAGS = -O2 -fopenmp $(REX_FLAGS)
app: main.o kinds.o libstretch.a libtotal.so
\t$(FC) $(FLAGS) main.o kinds.o $(REX_LIBS) -L. -lstretch -ltotal -Wl,-rpath,'$$ORIGIN' -o $@
libstretch.a: static/stretch.o static/scaled.o
\tar rcs $@ $^
libtotal.so: shared/total.cpp
\t$(CXX) $(FLAGS) -fPIC -shared $< -o $@
main.o: | kinds.o
%.o: %.f90
\t$(FC) $(FLAGS) -c $<
%.o: %.c
\t$(CC) $(FLAGS) -Iinclude -MMD -MP -c $< -o $@
-include static/*.d
";

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.18)
project(app C CXX Fortran)
include(rex.cmake OPTIONAL)
add_compile_options(-fopenmp)
add_library(stretch STATIC static/stretch.c static/scaled.c)
target_include_directories(stretch PRIVATE include)
add_library(total SHARED shared/total.cpp)
add_executable(app main.f90 kinds.f90)
set_target_properties(app PROPERTIES Fortran_MODULE_DIRECTORY modules LINKER_LANGUAGE Fortran)
target_link_libraries(app stretch total)
if(COMMAND rex_link)
  rex_link(app)
endif()
";

fn application() -> Tree {
    Tree::new(&[
        ("Makefile", MAKEFILE),
        ("CMakeLists.txt", CMAKE_LISTS),
        ("kinds.f90", KINDS),
        ("main.f90", MAIN),
        ("include/scaled.h", HEADER),
        ("static/stretch.c", STRETCH),
        (
            "static/scaled.c",
            "#include \"scaled.h\"\ndouble scaled(double x) { return FACTOR * x; }\n",
        ),
        ("shared/total.cpp", TOTAL),
        ("rex.toml", "architectures = ['sm_90']\ninclude-paths = ['include']\n"),
    ])
}

/// A build tool in the tree, with the plain compilers.
fn tool(tree: &Tree, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = support::command(words.next().unwrap());
    command.current_dir(tree.path("")).args(words).env("REX_SIMULATOR", "1");
    command.env("CC", "gcc").env("CXX", "g++").env("FC", "gfortran");
    command.env_remove("MAKEFLAGS");
    command
}

fn through_rex(tree: &Tree, line: &str) {
    let compilers = [("CC", "cc"), ("CXX", "c++"), ("FC", "fc")];
    let compilers = compilers.map(|(variable, name)| (variable, format!("{REX} {name}")));
    tool(tree, line).envs(compilers).run().exits(0);
}

#[track_caller]
fn runs(tree: &Tree, program: &str, output: &str) {
    let mut command = tree.command(&["simulate", "--race", program]);
    command.env("OMP_TARGET_OFFLOAD", "mandatory").run().prints(output);
}

#[test]
fn make_with_rex_as_its_compilers() {
    let tree = application();
    through_rex(&tree, "make -j3");
    runs(&tree, "./app", OUTPUT);
    assert!(
        tree.read("static/stretch.d")
            .contains("static/stretch.o: static/stretch.c include/scaled.h")
    );

    // Make knows of the header. It does not know that a kernel of main.o holds a copy of `start`.
    tree.write("include/scaled.h", HEADER.replace("FACTOR 4", "FACTOR 1"));
    tree.write("kinds.f90", KINDS.replace("start = i", "start = 10 * i"));
    through_rex(&tree, "make -j3");
    runs(&tree, "./app", "total 280.0\n");
}

#[test]
fn cmake_with_rex_as_its_compilers() {
    let tree = application();
    through_rex(&tree, "cmake -B build");
    through_rex(&tree, "cmake --build build -j 3");
    runs(&tree, "build/app", OUTPUT);
}

#[test]
fn make_and_cmake_on_the_translated_tree() {
    let tree = application();
    let mut batch = tree.command(&["batch", "--emit", "build-files"]);
    batch.env("REX_SIMULATOR", "1").run().exits(0);

    tool(&tree, "cmake -S rex-out -B build").run().exits(0);
    tool(&tree, "cmake --build build -j 3").run().exits(0);
    runs(&tree, "build/app", OUTPUT);

    tool(&tree, "make -j3 -C rex-out").run().exits(0);
    runs(&tree, "rex-out/app", OUTPUT);
    batch.run().exits(0);
    tool(&tree, "make -q -C rex-out").run().exits(0);
}

#[test]
fn a_host_file_compiles_only_under_the_macros_of_its_kernels() {
    let tree = Tree::new(&[("main.c", &crate::C_PROGRAM.replace("int sum", "WHOLE sum"))]);
    tree.rex(&["batch", "--emit", "sources", "-DWHOLE=short int"]).exits(0);
    let include = tree.runtime_module().with_file_name("");
    for compiler in ["gcc -std=c99", "clang-22 -std=c99", "g++ -std=c++11", "clang++-22 -xc++"] {
        let compile = |defines: &[&str]| {
            let mut command =
                tool(&tree, &format!("{compiler} -fopenmp -fsyntax-only rex-out/main.c"));
            command
                .args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I"])
                .arg(&include)
                .args(defines)
                .run()
        };
        compile(&["-DWHOLE=short  int", "-DUNRELATED"]).exits(0);
        compile(&["-DWHOLE=long"]).fails().says("rex translated this file with -DWHOLE=short int");
        compile(&["-DWHOLE=short int", "-DN=9"]).fails().says("translated this file without -DN");
    }
}

#[test]
fn the_stand_in_reports_errors_and_makes_no_object() {
    let tree = application();
    tree.write("bad.c", crate::BAD_PROGRAM);
    tree.rex(&["cc", "-c", "bad.c"]).exits(1).says("bad.c:4:");
    tree.rex(&["cc", "-fshort-enums", "-c", "static/scaled.c"]).exits(2).says("-fshort-enums");
    assert!(!tree.path("bad.o").exists() && !tree.path("scaled.o").exists());

    let link = tree.rex(&["cc", "-shared", "-fPIC", "-Iinclude", "static/stretch.c"]);
    link.exits(1).says("needs `scaled`");
    assert!(tree.rex(&["fc", "--version"]).exits(0).stdout.contains("GNU Fortran"));
}

#[test]
fn no_source_gets_past_the_stand_in_untranslated() {
    let tree = Tree::new(&[("a.i", crate::BAD_PROGRAM)]);
    tree.rex(&["cc", "a.i"]).exits(2).says("cannot translate `a.i`");
    let piped = |text: &str| {
        tree.write("text", text);
        let text = std::fs::File::open(tree.path("text")).unwrap();
        tree.command(&["cc", "-x", "c", "-c", "-", "-o", "a.o"]).stdin(text).run()
    };
    piped(crate::BAD_PROGRAM).exits(1).says("nowiat");
    piped("int a;\n").exits(0);
    assert!(tree.path("a.o").exists());
}

#[test]
fn a_kernel_calls_the_external_procedure_that_is_linked() {
    let main = "integer, external :: times\ninteger :: n = 4\n\
                !$omp target map(n)\nn = times(n)\n!$omp end target\nprint '(i0)', n\nend\n";
    let times =
        |by| format!("integer function times(n)\n!$omp declare target\ntimes = {by} * n\nend\n");
    let tree = Tree::new(&[
        ("main.f90", main),
        ("unused.f90", &times("2")),
        ("lib/times.F90", &times("FACTOR")),
    ]);
    let fc = |line: &str| tool(&tree, &format!("{REX} fc {line}")).run();
    fc("-c main.f90").exits(0);
    fc("-c -DFACTOR=3 lib/times.F90").exits(0);
    fc("main.o times.o").exits(0);
    runs(&tree, "./a.out", "12\n");

    tool(&tree, "gfortran -c -DFACTOR=3 lib/times.F90").run().exits(0);
    fc("main.o times.o").exits(1).says("main.f90:4:").says("`declare target`");
}

#[test]
fn a_kernel_calls_into_a_submodule_of_another_folder() {
    let main = "use ops\ninteger :: n = 4\n\
                !$omp target map(n)\ncall grow(n)\n!$omp end target\nprint '(i0)', n\nend\n";
    let ops = "module ops\ninterface\nmodule subroutine grow(n)\ninteger :: n\n\
               end subroutine\nend interface\nend module\n";
    let body = "submodule (ops) body\ncontains\nmodule procedure grow\nn = n + STEP\n\
                end procedure\nend submodule\n";
    let tree = Tree::new(&[("app/main.f90", main), ("lib/ops.f90", ops)]);
    tree.write("lib/body.F90", format!("#ifndef STEP\n#define STEP 1\n#endif\n{body}"));
    for line in ["-c lib/ops.f90 app/main.f90", "-c -DSTEP=5 lib/body.F90", "main.o ops.o body.o"] {
        tool(&tree, &format!("{REX} fc {line}")).run().exits(0);
    }
    runs(&tree, "./a.out", "9\n");
}

#[test]
fn compile_commands_supply_files_and_flags() {
    let tree = Tree::new(&[
        ("src/a.c", &format!("#include <size.h>\n{}", crate::C_PROGRAM)),
        ("src/unused.c", crate::BAD_PROGRAM),
        ("build/generated/size.h", "#define N (SIZE + 1)\n"),
    ]);
    let database = serde_json::json!([{
        "directory": tree.path("build"),
        "file": "../src/a.c",
        "command": "ccache gcc -I generated '-DSIZE=1 + 1' -fopenmp -MD -o a.o -c ../src/a.c",
    }]);
    tree.write("build/compile_commands.json", database.to_string());
    tree.simulate(&[]).prints("6\n");
    tree.simulate(&["-DSIZE=3"]).prints("12\n");
    tree.write("rex.toml", "compile-commands = false");
    tree.rex(&["check"]).exits(1).says("unused.c");
}

#[test]
fn the_stand_ins_write_over_no_input() {
    let files = [
        ("a.c", "#include \"table\"\nint main(void) { return 0; }\n"),
        ("table", "int table;\n"),
        ("b.f90", "include 'b.d'\nend\n"),
        ("b.d", "integer :: i\n"),
        ("words", "a.c\n"),
        ("rex.toml", "version = 1\n"),
    ];
    let tree = Tree::new(&files);
    std::os::unix::fs::symlink("a.c", tree.path("soft")).unwrap();
    std::fs::hard_link(tree.path("a.c"), tree.path("hard")).unwrap();
    for line in [
        "cc a.c -o a.c",
        "c++ -c a.c -o./a.c",
        "cc a.c --output=soft",
        "cc -E a.c -o hard",
        "cc a.c -o table",
        "cc -E a.c -o table",
        "cc -c a.c -MD -MF a.c",
        "cc -c a.c -Wp,-MD,table",
        "cc @words -o words",
        "cc -c a.c -o rex.toml",
        "cc a.c -o b.f90",
        "fc b.f90 -o b.f90",
        "fc -cpp -MD -c b.f90",
    ] {
        tree.rex(&Vec::from_iter(line.split(' '))).exits(2).says("the output `");
        files.iter().for_each(|(name, text)| assert_eq!(tree.read(name), *text, "{line}"));
    }
    for _ in 0..2 {
        tree.rex(&["cc", "-c", "a.c", "-o", "object.c"]).exits(0);
    }
}

#[test]
fn the_link_follows_a_callee_that_starts_to_write() {
    let callee =
        |body| format!("subroutine f(a)\n!$omp declare target\ninteger a(1), b\n{body}\nend\n");
    let caller = "module caller\ncontains\nsubroutine run\ninteger :: a(1)\na = 0\n!$omp target\n\
                  call f(a)\n!$omp end target\nprint '(i0)', a\nend subroutine\nend module\n";
    let main = "use caller\ncall run\nend\n";
    let tree = Tree::new(&[("caller.f90", caller), ("main.f90", main), ("mod/.keep", "")]);
    let fc = |line: &str| tool(&tree, &format!("{REX} fc {line}")).run();
    tree.write("f.f90", callee("b = a(1)"));
    fc("-c -J mod f.f90 caller.f90 main.f90").exits(0);
    tool(&tree, "ar rc libcaller.a caller.o").run().exits(0);
    tree.write("f.f90", callee("a(1) = 9"));
    fc("-c f.f90").exits(0);
    for caller in ["caller.o", "libcaller.a"] {
        fc(&format!("main.o {caller} f.o")).exits(0);
        runs(&tree, "./a.out", "9\n");
    }

    tree.write("caller.f90", caller.replace("a = 0", "a = 1"));
    fc("main.o caller.o f.o").exits(1).says("caller.f90` has changed");
}

#[test]
fn dependencies_are_listed_whatever_directives_the_compiler_knows() {
    let source =
        "include 'k.inc'\n!$omp target map(present, tofrom: k)\nk = 1\n!$omp end target\nend\n";
    let tree = Tree::new(&[("a.F90", source), ("k.inc", "integer :: k\n")]);
    tool(&tree, &format!("{REX} fc -MD -c a.F90")).run().exits(0);
    assert!(tree.read("a.d").contains("k.inc"));
}
