//! Finding tools, and host compilers other than the usual ones.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{self, Run, Tree};
use crate::{C_PROGRAM, FORTRAN_PROGRAM};

fn script(tree: &Tree, name: &str, body: &str) {
    // A file that this process wrote could still be open in another test's child, and not start.
    tree.write("script.txt", format!("#!/bin/sh\n{body}\n"));
    let mut install = support::command("install");
    install.arg("-D").args([tree.path("script.txt"), tree.path(name)]).run().exits(0);
}

#[test]
fn a_named_toolkit_comes_first_then_the_path_then_the_installed_one() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    for toolkit in ["configured", "named", "listed", "data/rex/cuda"] {
        script(&tree, &format!("{toolkit}/bin/nvcc"), &format!("echo I am {toolkit}; exit 1"));
    }
    let batch = |variables: &[(&str, &str)]| {
        let mut command = tree.command(&["batch", "--arch", "sm_90"]);
        command.env_remove("CUDA_HOME").env_remove("CUDA_PATH");
        command.env("XDG_DATA_HOME", tree.path("data")).env("PATH", tree.path("plain"));
        command.envs(variables.iter().copied()).run()
    };
    fs::create_dir(tree.path("plain")).unwrap();
    for tool in ["timeout", "cc"] {
        symlink(which::which(tool).unwrap(), tree.path("plain").join(tool)).unwrap();
    }
    let path = format!("{}:{}", tree.path("listed/bin").display(), tree.path("plain").display());

    batch(&[]).says("I am data/rex/cuda");
    batch(&[("PATH", &path)]).says("I am listed");
    batch(&[("PATH", &path), ("CUDA_HOME", "named")]).says("I am named");
    batch(&[("CUDA_PATH", "nowhere")]).exits(2).says("CUDA_PATH names `nowhere`");
    tree.write("rex.toml", "cuda.toolkit = 'configured'");
    batch(&[("CUDA_HOME", "named")]).says("I am configured");
}

#[test]
fn the_gpu_decides_the_architecture() {
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("rex.toml", "cuda.toolkit = 'toolkit'")]);
    script(&tree, "toolkit/bin/nvcc", "echo \"$@\"; exit 1");
    script(&tree, "toolkit/bin/__nvcc_device_query", "printf 86");
    tree.rex(&["batch"]).says("-arch=sm_86");
    script(&tree, "toolkit/bin/__nvcc_device_query", "exit 1");
    tree.rex(&["batch"]).says("-arch=sm_90");
    tree.rex(&["run", "--device", "gpu"]).exits(2).says("no GPU found");
}

#[test]
fn without_a_gpu_run_says_that_it_simulates() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    let outcome = tree.command(&["run"]).env("CUDA_VISIBLE_DEVICES", "").run();
    outcome.prints("56\n").says("running on the simulator");
}

#[test]
fn a_tool_is_needed_only_when_it_is_used() {
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("b.f90", FORTRAN_PROGRAM)]);
    tree.write("rex.toml", "fortran.compiler = 'no-such-fortran'\ncxx.compiler = 'no-such-c++'");
    tree.simulate(&["a.c"]).prints("56\n");
    tree.rex(&["build", "b.f90"])
        .exits(2)
        .says("cannot find the Fortran compiler `no-such-fortran`");

    tree.write("rex.toml", "cuda.toolkit = 'nowhere'");
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    tree.write("rex.toml", "llvm.prefix = 'nowhere'");
    tree.rex(&["check", "a.c"]).exits(2).says("libclang-22-dev");
}

#[test]
fn an_unknown_fortran_compiler_is_refused() {
    let tree = Tree::new(&[("b.f90", FORTRAN_PROGRAM), ("rex.toml", "fortran.compiler = './fc'")]);
    script(&tree, "fc", "echo Another Fortran 1.0");
    tree.rex(&["check"]).exits(2).says("does not know how");
}

#[test]
fn clang_and_flang_can_be_the_host_compilers() {
    let heat = support::repository().join("corpus/apps/heat");
    let tree =
        Tree::new(&[("llvm.toml", "c.compiler = 'clang-22'\nfortran.compiler = 'flang-22'")]);
    let expected = support::expected_output(&heat, &tree.path("serial"));
    tree.simulate(&[heat.to_str().unwrap(), "--config", "llvm.toml", "--out", "out"])
        .prints(&expected);
}

#[test]
fn fortran_is_preprocessed_with_its_own_compilers_macros() {
    let region = "#ifdef __GFORTRAN__\n!$omp target\n!$omp end target\n#endif\nend\n";
    let tree = Tree::new(&[("a.F90", region)]);
    tree.command(&["check"]).env("FC", "gfortran").run().exits(0).says("1 kernel");
    tree.command(&["check"]).env("FC", "flang-22").run().exits(0).says("0 kernels");
}

#[test]
fn default_kinds_follow_the_flags() {
    let source = "program p
  real :: x
  integer :: n
  !$omp target map(from: x, n)
  x = 1.0 / 3
  n = 2**40
  !$omp end target
  print '(f14.12, 1x, i0)', x, n
end
";
    let flags = "fortran.flags = ['-fdefault-real-8', '-fdefault-double-8', '-fdefault-integer-8']";
    let tree = Tree::new(&[("a.f90", source), ("rex.toml", flags)]);
    tree.simulate(&[]).prints("0.333333333333 1099511627776\n");
}

#[test]
fn nvrtc_builds_what_it_can_and_nvcc_the_rest() {
    let literal = C_PROGRAM.replace("2 * i", "(struct pair){i, 2 * i}.second");
    let tree = Tree::new(&[
        ("a.f90", FORTRAN_PROGRAM),
        ("b.c", &format!("struct pair {{ int first, second; }};\n{literal}")),
    ]);
    tree.simulate(&["-v", "-g", "a.f90"]).prints("72\n").says("NVRTC").never_says("-cubin");
    tree.rex(&["batch", "-v", "b.c"]).exits(0).says("NVRTC").says("-cubin");
    assert!(tree.report()["files"][0]["regions"][0]["resources"]["sm_90"].is_object());

    tree.write("rex.toml", "cuda.nvrtc = false");
    tree.rex(&["batch", "-v", "a.f90"]).exits(0).never_says("NVRTC").says("-cubin");

    script(&tree, "toolkit/bin/nvcc", "exit 1");
    tree.write("rex.toml", "cuda = { nvrtc = true, toolkit = 'toolkit' }");
    tree.rex(&["batch", "a.f90"]).exits(2).says("install NVRTC");
}

#[test]
fn nvcc_builds_a_team_s_variables() {
    let team = "void f(int *a) {\n#pragma omp target teams map(a[:8])\n{ int b[8];\n\
                #pragma omp parallel for\nfor (int i = 0; i < 8; i++) b[i] = i;\na[0] = b[a[1]]; } }\n";
    let tree = Tree::new(&[("a.c", team), ("b.c", &C_PROGRAM.replace("twice", "not __shared__"))]);
    tree.rex(&["batch", "-v", "a.c"]).exits(0).never_says("NVRTC").says("-cubin");
    tree.rex(&["batch", "-v", "b.c"]).exits(0).says("NVRTC").never_says("-cubin");
}

/// The simulator never sees these, since it compiles with the library's own headers.
#[test]
fn nvrtc_is_given_the_types_and_constants_of_the_c_library() {
    let header = support::repository().join("runtime/include/rex_libc.cuh");
    let text = fs::read_to_string(&header).unwrap();
    let names = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !name.contains('(')).collect();
    let each = |line: &dyn Fn(&str) -> String| String::from_iter(names.iter().map(|it| line(it)));
    let program = format!(
        "#include <cfloat>\n#include <climits>\n#include <cmath>\n#include <stdint.h>\n\
         #include <type_traits>\n{}{}#undef offsetof\n#include {header:?}\n{}",
        each(&|name| format!("constexpr auto real_{name} = {name};\n")),
        each(&|name| format!("#undef {name}\n")),
        each(&|name| format!(
            "static_assert(std::is_same_v<decltype(+real_{name}), decltype(+{name})>);\n\
             static_assert(real_{name} == {name} || ({name} != {name} && real_{name} != real_{name}));\n"
        )),
    );
    assert!(names.contains(&"DBL_MAX"));
    let tree = Tree::new(&[("a.cpp", &program)]);
    support::command("g++").arg("-fsyntax-only").arg(tree.path("a.cpp")).run().exits(0);
}
