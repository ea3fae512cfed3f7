//! Choosing the engine, and what each one makes a program depend on.

use crate::FORTRAN_PROGRAM;
use crate::support::{Run, Tree};

const BIT: &str = "REX_LIBOMPTARGET";

#[test]
fn a_change_of_engine_only_links_again() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    let is_chosen = || tree.read("rex-out/bin/a.image.c").contains(BIT);
    tree.simulate(&[]).prints("72\n");
    assert!(!is_chosen());

    tree.write("rex.toml", "engine = 'libomptarget'");
    tree.simulate(&["-v"]).prints("72\n").says("-lomptarget").never_says("-fopenmp");
    assert!(is_chosen());
    tree.simulate(&["--engine", "direct"]).prints("72\n");
    assert!(!is_chosen());
}

#[test]
fn a_stand_in_takes_its_engine_from_a_flag_then_a_variable() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    let fc = |words: &[&str], variable| {
        let mut command = tree.command(&["fc"]);
        command.args(words).env("REX_ENGINE", variable).env("REX_SIMULATOR", "0").run()
    };
    let is_chosen = || tree.read("a.out.rex/bin/a.out.image.c").contains(BIT);
    fc(&["--engine", "direct", "-c", "a.f90"], "").exits(0);
    fc(&["a.o"], "libomptarget").exits(0);
    assert!(is_chosen());
    fc(&["a.o", "--engine=direct"], "libomptarget").exits(0);
    assert!(!is_chosen());
    fc(&["--engine", "direct", "--version"], "").exits(0);
    fc(&["a.o"], "cuda").exits(2).says("REX_ENGINE names `cuda`");
}
