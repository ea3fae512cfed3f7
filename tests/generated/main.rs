//! Seeded whole programs against serial execution. See `docs/testing.md`.
//!
//! A seed makes one case with a few regions. A [`case`] in C or Fortran is about their data, a
//! [`meaning`] case in C or C++ about their text, a [`nest`] about their dependences, and a
//! [`sequence`] about what stays on a device between them. A program holds many cases, which share the
//! cost of starting the compilers. All but the second kind are written in OpenMP and in OpenACC.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod compare;
mod meaning;
mod name;
mod nest;
mod program;
mod random;
mod sequence;
mod syntax;

use std::ops::Range;

use case::Sharing;
use compare::Comparison;
use meaning::Language;
use nest::Nests;
use program::Generator;
use syntax::Standard::{OpenAcc, OpenMp};
use syntax::{C, Fortran};

const CASES_PER_PROGRAM: usize = 60;

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("REX_TEST_SEEDS") else { return default };
    let (first, end) = seeds.split_once("..").expect("REX_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn agrees(generator: &dyn Generator, default_seeds: Range<u64>, per_program: usize) {
    let (mut regions, mut refusals, mut differences) = (0, 0, 0);
    for seeds in Vec::from_iter(seeds(default_seeds)).chunks(per_program) {
        let comparison = Comparison::of(generator, seeds);
        println!("{comparison}");
        regions += comparison.agreeing_regions;
        refusals += comparison.refusals.len();
        differences += comparison.differences.len();
    }
    assert_eq!(differences, 0, "a translation differs");
    let may_refuse = generator.may_be_refused() && std::env::var_os("REX_TEST_SEEDS").is_some();
    assert!(refusals == 0 || may_refuse, "rex refuses {refusals} cases");
    assert!(regions > 0, "no region ran");
}

#[test]
fn c_programs_agree_with_serial_execution() {
    agrees(&Sharing(&C(OpenMp)), 0..40, CASES_PER_PROGRAM);
}

#[test]
fn fortran_programs_agree_with_serial_execution() {
    agrees(&Sharing(&Fortran(OpenMp)), 0..40, CASES_PER_PROGRAM);
}

#[test]
fn c_text_keeps_its_meaning() {
    agrees(&Language::C, 0..20, meaning::CASES_PER_PROGRAM);
}

#[test]
fn cxx_text_keeps_its_meaning() {
    agrees(&Language::Cxx, 0..5, meaning::CASES_PER_PROGRAM);
}

#[test]
fn c_nests_agree_with_serial_execution() {
    agrees(&Nests(&C(OpenMp)), 0..20, CASES_PER_PROGRAM);
}

#[test]
fn fortran_nests_agree_with_serial_execution() {
    agrees(&Nests(&Fortran(OpenMp)), 0..20, CASES_PER_PROGRAM);
}

#[test]
fn sequences_agree_with_the_plain_translation() {
    agrees(&sequence::Sequences(OpenMp), 0..8, 20);
}

#[test]
fn openacc_c_programs_agree_with_serial_execution() {
    agrees(&Sharing(&C(OpenAcc)), 0..12, CASES_PER_PROGRAM);
}

#[test]
fn openacc_fortran_programs_agree_with_serial_execution() {
    agrees(&Sharing(&Fortran(OpenAcc)), 0..12, CASES_PER_PROGRAM);
}

#[test]
fn openacc_c_nests_agree_with_serial_execution() {
    agrees(&Nests(&C(OpenAcc)), 0..8, CASES_PER_PROGRAM);
}

#[test]
fn openacc_fortran_nests_agree_with_serial_execution() {
    agrees(&Nests(&Fortran(OpenAcc)), 0..8, CASES_PER_PROGRAM);
}

#[test]
fn openacc_sequences_agree_with_the_plain_translation() {
    agrees(&sequence::Sequences(OpenAcc), 0..3, 20);
}
