//! CUDA 12, which is the last release that compiles for V100s.

use crate::C_PROGRAM;
use crate::support::{self, REX, Run, Tree};

/// Between them they have device linking, private arrays on the stack and the constants of classes.
const PROGRAMS: [&str; 3] = ["c/globals", "cxx/constants", "fortran/runtime_sized_arrays"];

#[test]
#[ignore = "needs the toolkit that CUDA_12_HOME names; `make test` runs it"]
fn programs_build_for_a_v100_and_run_on_a_driver_of_their_release() {
    let toolkit = std::env::var_os("CUDA_12_HOME").expect("CUDA_12_HOME names a toolkit");
    for name in PROGRAMS {
        let (tree, program) = (Tree::new(&[]), support::repository().join("corpus").join(name));
        let mut run = support::command(REX);
        run.args(["run", "--race", "--arch", "sm_70", "--out"]).arg(tree.path("out")).arg(&program);
        run.env("CUDA_HOME", &toolkit).env("OMP_TARGET_OFFLOAD", "mandatory");
        let outcome = run.env("REX_SIM_DRIVER", "12.0").run().never_says("ptxas");
        outcome.prints(&support::expected_output(&program, &tree.path("serial")));
    }
}

#[test]
fn a_toolkit_that_lacks_an_architecture_says_which_one_has_it() {
    let tree = Tree::new(&[("a.c", C_PROGRAM), ("rex.toml", "cuda.toolkit = 'toolkit'")]);
    tree.script("toolkit/bin/nvcc", "echo sm_75; echo sm_90");
    let batch = |architecture| tree.rex(&["batch", "--arch", architecture]).exits(2);
    batch("sm_70").says("cannot compile for sm_70").says("name a CUDA 12 toolkit");
    batch("sm_120").says("name a later toolkit").says("sm_75, sm_90");
}
