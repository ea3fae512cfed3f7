//! A program that cannot offload says why, and `OMP_TARGET_OFFLOAD` decides what follows.

use std::process::Command;

use rex_cubin::simulation::{ARCH_VARIABLE, PATH_VARIABLE};

use crate::support::{self, Outcome, Run, Tree};

const WHERE: &str = r#"#include <omp.h>
#include <stdio.h>
int main(void)
{
    for (int round = 0; round < 2; round++) {
        int on_host;
#pragma omp target map(from : on_host)
        on_host = omp_is_initial_device();
        puts(on_host ? "host" : "device");
    }
}
"#;

/// The program ran on the host, after giving this reason once.
#[track_caller]
fn falls_back(outcome: Outcome, reason: &str) {
    let outcome = outcome.prints("host\nhost\n").says(reason);
    assert_eq!(outcome.stderr.matches("rex: ").count(), 1, "{}", outcome.stderr);
}

#[test]
fn a_program_says_why_it_does_not_offload() {
    let tree = Tree::new(&[("where.c", WHERE)]);
    tree.rex(&["build", "--simulator", "--arch", "sm_90"]).exits(0);
    let simulator = tree.path("rex-out/bin/where.sim");
    // It carries its CUBIN, so it runs from anywhere.
    std::fs::rename(tree.path("rex-out/bin/where"), tree.path("moved")).unwrap();
    std::fs::remove_file(tree.path("rex-out/rex_lib_where.c.sm_90.cubin")).unwrap();
    let program = || -> Command {
        let mut command = support::command(tree.path("moved"));
        command.current_dir("/").env("LD_LIBRARY_PATH", &simulator).env(PATH_VARIABLE, &simulator);
        command
    };
    assert_eq!(program().run().prints("device\ndevice\n").stderr, "");
    let disabled = program().env("OMP_TARGET_OFFLOAD", "disabled").run();
    assert_eq!(disabled.prints("host\nhost\n").stderr, "");

    // A library that cannot be loaded hides any real driver.
    tree.write("broken/libcuda.so", "");
    let no_driver = ("LD_LIBRARY_PATH", tree.path("broken"), "driver");
    let other_gpu = (ARCH_VARIABLE, "sm_80".into(), "sm_80");
    for (variable, value, reason) in [no_driver, other_gpu] {
        falls_back(program().env(variable, &value).run(), reason);
        let mandatory =
            program().env(variable, &value).env("OMP_TARGET_OFFLOAD", "mandatory").run();
        assert_eq!(mandatory.fails().says(reason).stdout, "");
    }

    let failed_launch = program().env(PATH_VARIABLE, tree.path("broken")).run();
    assert!(!failed_launch.fails().stdout.contains("host"));
}

#[test]
fn a_power_is_a_product_only_where_that_rounds_the_same() {
    let tree = Tree::new(&[("a.f90", include_str!("../programs/powers.f90"))]);
    tree.simulate(&[]).prints("  4.0  4.0 -0.5  8.0\n");
    let cuda = tree.read("rex-out/rex_lib_a.f90.cu");
    assert_eq!([cuda.matches("rex::power(").count(), cuda.matches("pow(").count()], [3, 1]);
    assert!(cuda.contains("with_the_longest_name_of_them_l8_"), "{cuda}");

    let source = r#"#include <cmath>
#include <cstdio>
#define SQUARE(x) pow(x, 2)
template <class T> auto square(T x) { return std::pow(x, 2); }
int main() {
  double r[4];
  float x = 0.1f;
#pragma omp target map(from : r)
  r[0] = SQUARE(3), r[1] = std::pow(x, -1.f), r[2] = square(x) + square(0.0), r[3] = pow(4., .5);
  printf("%g %.12g %.12g %g\n", r[0], r[1], r[2], r[3]);
}
"#;
    let tree = Tree::new(&[("a.cpp", source)]);
    tree.simulate(&[]).prints("9 10 0.010000000298 2\n");
    assert_eq!(tree.read("rex-out/rex_lib_a.cpp.cu").matches("rex::exact_pow").count(), 3);
}
