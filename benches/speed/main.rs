//! How fast rex translates, builds and simulates, as ratios within one run. See `docs/speed.md`.
//!
//! usage: `cargo bench --bench speed [-- [fortran] [c] [c++] [dense] [shapes] [build] [simulator] [LINES]]`,
//! where the larger tree has `LINES` lines.

mod application;
mod shapes;
mod simulator;
mod timing;
mod trees;

use timing::{Cost, best};
use trees::{DENSE, Language, SPARSE, Tree};

const REX: &str = env!("CARGO_BIN_EXE_rex");
const PARTS: [&str; 7] = ["fortran", "c", "c++", "dense", "shapes", "build", "simulator"];

fn main() {
    let words = Vec::from_iter(std::env::args());
    let lines = words.iter().find_map(|word| word.parse().ok()).unwrap_or(1_000_000);
    let is_named = |part: &&str| words.iter().any(|word| word == part);
    println!("| Part | Measure | Result | Goal |\n|---|---|---|---|");
    for part in PARTS.into_iter().filter(|part| is_named(part) || !PARTS.iter().any(is_named)) {
        let rows = match part {
            "fortran" => translation(Language::Fortran, lines),
            "c" => translation(Language::C, lines),
            "c++" => {
                let tree = Tree::new(Language::Cxx, lines / 10, SPARSE);
                let [compiler, one] = best([&|| tree.syntax_check(), &|| tree.translate_afresh(1)]);
                vec![against_compiler(Language::Cxx, one, compiler)]
            }
            "dense" => {
                let tree = Tree::new(Language::Fortran, lines / 8, DENSE);
                let [compiler, one] = best([&|| tree.syntax_check(), &|| tree.translate_afresh(1)]);
                vec![against_compiler(Language::Fortran, one, compiler), memory(one)]
            }
            "shapes" => shapes::rows(),
            "build" => build(),
            _ => simulator::rows(),
        };
        for (measure, result, goal) in rows {
            println!("| {part} | {measure} | {result} | {goal} |");
        }
    }
}

/// A measure, its result and its goal.
type Row = (&'static str, String, &'static str);

fn ratio(Cost { seconds: a, .. }: Cost, Cost { seconds: b, .. }: Cost) -> String {
    format!("{:.2} ({a:.2} s / {b:.2} s)", a / b)
}

fn against_compiler(language: Language, rex: Cost, compiler: Cost) -> Row {
    match language {
        Language::Fortran => ("`gfortran -fsyntax-only` / rex", ratio(compiler, rex), "≥ 5"),
        Language::C | Language::Cxx => {
            ("rex / `clang -fsyntax-only`", ratio(rex, compiler), "≤ 1.5")
        }
    }
}

fn translation(language: Language, lines: usize) -> Vec<Row> {
    let (small, large) =
        (Tree::new(language, lines / 10, SPARSE), Tree::new(language, lines, SPARSE));
    let [compiler, one, serial, parallel, rerun] = best([
        &|| small.syntax_check(),
        &|| small.translate_afresh(1),
        &|| large.translate_afresh(1),
        &|| large.translate_afresh(2),
        &|| large.translate(2),
    ]);
    vec![
        against_compiler(language, one, compiler),
        (
            "one thread / two, on the clock",
            format!("{:.2}", serial.elapsed / parallel.elapsed),
            "≥ 1.6",
        ),
        ("rerun / cold run", ratio(rerun, parallel), "< 0.1"),
        ("large tree / small tree", ratio(serial, one), "≤ 12"),
        memory(parallel),
    ]
}

fn memory(cost: Cost) -> Row {
    ("peak memory", format!("{} MB", cost.kilobytes / 1000), "< 1000")
}

fn build() -> Vec<Row> {
    let [nvcc, default, plain, optimised] = best([
        &|| application::with_rex("cuda.nvrtc = false"),
        &|| application::with_rex(""),
        &|| application::with_clang(&[]),
        &|| application::with_clang(&["-foffload-lto"]),
    ]);
    let clang = if plain.seconds < optimised.seconds { plain } else { optimised };
    vec![
        ("rex / clang", ratio(default, clang), "≤ 1"),
        ("rex with nvcc alone / clang", ratio(nvcc, clang), ""),
    ]
}
