//! `rex doctor`, and the other ways to see what a program does: tracing and `-g`.

use std::fs;

use crate::support::{self, Outcome, Run, Tree};
use crate::{C_PROGRAM, FORTRAN_PROGRAM};

/// A row of the doctor's table starts with these words, and holds `text`.
#[track_caller]
fn shows(outcome: &Outcome, start: &str, text: &str) {
    let rows = outcome.stdout.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" "));
    let mut rows = rows.filter(|row| row.starts_with(start));
    assert!(rows.any(|row| row.contains(text)), "no {start:?} with {text:?}:\n{}", outcome.stdout);
}

#[test]
fn every_missing_tool_is_reported_with_its_remedy() {
    let tree = Tree::new(&[]);
    shows(&tree.rex(&["doctor"]).exits(0), "ok nvcc", "release");

    let config = "cuda.toolkit = 'no'\nllvm.prefix = 'no'\nfortran.compiler = 'no/fc'\n";
    tree.write("rex.toml", config);
    let outcome = tree.rex(&["doctor"]).exits(2);
    shows(&outcome, "ok C compiler", "");
    shows(&outcome, "note Fortran compiler", "cannot find");
    shows(&outcome, "note libomptarget", "cannot find");
    shows(&outcome, "help:", "liboffload-22-dev");
    shows(&outcome, "FAILED nvcc", "has no bin/nvcc");
    shows(&tree.rex(&["doctor", "--engine", "libomptarget"]), "FAILED libomptarget", "cannot find");
}

#[test]
fn a_driver_that_is_older_than_the_toolkit_is_found_out() {
    let tree = Tree::new(&[("rex.toml", "cuda.toolkit = 'toolkit'")]);
    tree.script("toolkit/bin/nvcc", "echo Cuda compilation tools, release 13.0, V13.0.88");
    tree.script("toolkit/bin/__nvcc_device_query", "printf 80");
    let doctor = |driver| {
        tree.command(&["simulate", support::REX, "doctor"]).env("REX_SIM_DRIVER", driver).run()
    };
    shows(&doctor("13.1").exits(0), "ok GPU", "sm_80, with a driver for CUDA 13.1");
    shows(&doctor("12.8").exits(2), "FAILED GPU", "too old: it supports CUDA 12.8");
}

#[test]
fn a_program_is_examined_part_by_part() {
    let tree = Tree::new(&[("twice.f90", FORTRAN_PROGRAM)]);
    tree.rex(&["build", "--arch", "sm_90"]).exits(0);
    let doctor = |program| tree.rex(&["doctor", program, "--arch", "sm_90"]);
    let outcome = doctor("rex-out/bin/twice").exits(0);
    for subject in ["image", "entry table", "kernel names", "init", "OpenMP runtime"] {
        shows(&outcome, &format!("ok {subject}"), "");
    }
    let outcome = tree.rex(&["doctor", "rex-out/bin/twice", "--arch", "sm_80"]).exits(1);
    shows(&outcome, "FAILED image", "the GPU is sm_80");
    let later = || tree.rex(&["doctor", "rex-out/bin/twice", "--arch", "sm_120"]);
    shows(&later().exits(0), "note image", "compiles their PTX for sm_120");

    let mut strip = support::command("strip");
    strip.current_dir(tree.path("")).args(["rex-out/bin/twice", "-o", "bare"]).run().exits(0);
    let outcome = doctor("bare").exits(0);
    shows(&outcome, "ok kernel names", "");
    shows(&outcome, "note init", "stripped");
    doctor("twice.f90").exits(2).says("is not an x86-64 program");
    shows(&outcome, "ok OpenMP runtime", "libgomp.so.1, with the direct engine");

    tree.rex(&["build", "--arch", "sm_90", "--engine", "libomptarget"]).exits(0);
    shows(&later().exits(1), "ok OpenMP runtime", "libomp.so.5, then libomptarget");
}

#[test]
fn a_program_that_rex_did_not_translate_is_found_out() {
    let tree = Tree::new(&[("a.c", C_PROGRAM)]);
    let mut gcc = support::command("gcc");
    gcc.current_dir(tree.path("")).args(["-fopenmp", "-foffload=disable", "a.c"]).run().exits(0);
    let outcome = tree.rex(&["doctor", "a.out"]).exits(1);
    shows(&outcome, "FAILED image", "no CUBIN");
    shows(&outcome, "FAILED OpenMP runtime", "GCC compiled a device construct");
}

#[test]
fn launches_are_traced_and_kernels_know_their_source() {
    let tree = Tree::new(&[("src/twice.f90", FORTRAN_PROGRAM)]);
    let mut run = support::simulate();
    let outcome = run.current_dir(tree.path("")).arg("-g").env("REX_TRACE", "1").run();
    outcome.prints("72\n").says("src/twice.f90:5: launch twice_").says("tofrom total: 4 bytes");

    // readelf does not know a CUBIN's relocations, and says so, but its lines are right.
    let mut readelf = support::command("readelf");
    let cubin = tree.path("rex-out/src/rex_lib_twice.f90.sm_90.cubin");
    let table = readelf.arg("--debug-dump=decodedline").arg(&cubin).run().stdout;
    let is_the_sum = |row: &str| row.split_whitespace().take(2).eq(["twice.f90", "7"]);
    assert!(table.lines().any(is_the_sum), "{table}");
    let bytes = fs::read(cubin).unwrap();
    assert!(
        !String::from_utf8_lossy(&bytes).contains(".rex/scratch"),
        "it names a temporary folder"
    );
    assert!(!tree.read("rex-out/src/rex_lib_twice.f90.cu").contains("#line"));
}
