//! Seeded whole programs, in C and in Fortran, against serial execution. See `docs/testing.md`.
//!
//! A seed makes one [`case`]: a procedure with its own data and a few regions. A program holds many
//! cases, which share the cost of starting the compilers.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod compare;
mod name;
mod program;
mod random;
mod syntax;

use std::ops::Range;

use compare::Comparison;
use syntax::Syntax;

const CASES_PER_PROGRAM: usize = 60;
const SEEDS: Range<u64> = 0..40;

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("REX_TEST_SEEDS") else { return SEEDS };
    let (first, end) = seeds.split_once("..").expect("REX_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn agrees_with_serial(syntax: &'static dyn Syntax) {
    let (mut regions, mut differences) = (0, 0);
    for seeds in Vec::from_iter(seeds()).chunks(CASES_PER_PROGRAM) {
        let comparison = Comparison::of(syntax, seeds);
        println!("{comparison}");
        regions += comparison.agreeing_regions;
        differences += comparison.differences.len();
    }
    assert_eq!(differences, 0, "translations differ from serial execution");
    assert!(regions > 0, "no region ran");
}

#[test]
fn c_programs_agree_with_serial_execution() {
    agrees_with_serial(&syntax::C);
}

#[test]
fn fortran_programs_agree_with_serial_execution() {
    agrees_with_serial(&syntax::Fortran);
}
