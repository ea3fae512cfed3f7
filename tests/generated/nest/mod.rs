//! Cases whose regions are nests with true and false dependences, for the scheduler.
//!
//! Arrays have a column for each `j`. A [`region`] keeps each iteration of a directive's loop over
//! `j` in its own column, where the [`inner`] loops do what they like, unless a directive of their
//! own promises more. All values are whole and stay small, so every run must give the same ones.

mod data;
mod gangs;
mod inner;
mod region;
mod statement;

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::program::{File, Generator, Parts};
use crate::random::Random;
use crate::syntax::{self, Local, Procedure, Standard, Syntax};
use data::Layout;

const REGIONS_PER_CASE: i64 = 3;

pub struct Nests(pub &'static dyn Syntax);

/// One region, in a procedure of its own.
struct Nest<'a> {
    random: &'a Random,
    syntax: &'static dyn Syntax,
    is_c: bool,
    layout: Layout,
    /// `b` lies in `a`, this many elements further down each column.
    overlap: Option<i64>,
    /// The type of C's loop variables, and whether its loops declare them.
    counter: &'static str,
    declares: bool,
    /// The scalars that the current pass over `j` must set first, as it may read them.
    needed: RefCell<BTreeSet<&'static str>>,
}

impl Nests {
    fn is_c(&self) -> bool {
        self.0.language() == "c"
    }
}

impl Generator for Nests {
    fn name(&self) -> &'static str {
        if self.is_c() { "c_nests" } else { "fortran_nests" }
    }

    fn standard(&self) -> Standard {
        self.0.standard()
    }

    fn case(&self, seed: u64) -> Parts {
        let (random, syntax, is_c) = (Random::new(seed), self.0, self.is_c());
        let mut parts = Parts::default();
        let mut calls = String::new();
        for number in 1..=REGIONS_PER_CASE {
            let layout = Layout::pick(&random, is_c);
            let nest = Nest {
                random: &random,
                syntax,
                is_c,
                layout,
                overlap: (layout.may_overlap() && random.chance(25)).then(|| random.between(0..=2)),
                counter: random.pick(&["int", "int", "int", "long", "size_t", "unsigned"]),
                declares: is_c && random.chance(70),
                needed: RefCell::default(),
            };
            let (locals, body) = nest.with_data(&nest.region());
            calls += &define(syntax, format!("nest_{seed}_{number}"), locals, body, &mut parts);
            calls += &syntax.call("report", &format!("{seed}, {number}"));
        }
        calls += &syntax.call("report", &format!("{seed}, 0"));
        define(syntax, format!("case_{seed}"), Vec::new(), calls, &mut parts);
        parts
    }

    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)> {
        let (shared, helpers) = match self.is_c() {
            true => (include_str!("helpers.h"), ""),
            false => ("type pair\ninteger :: a, b\nend type\n", include_str!("helpers.f90")),
        };
        let (shared, other) = (format!("{shared}{}", parts.shared), helpers.to_owned());
        self.0.files(&Parts { shared, other, main: parts.main.clone() }, seeds)
    }

    fn comment(&self, text: &str) -> String {
        self.0.comment(text)
    }
}

fn define(
    syntax: &dyn Syntax,
    name: String,
    locals: Vec<Local>,
    body: String,
    parts: &mut Parts,
) -> String {
    let (file, arguments) = (File::Main, Vec::new());
    let procedure =
        Procedure { name, file, arguments, locals, body, level: None, accumulates: None };
    syntax.procedure(procedure, parts)
}

impl Nest<'_> {
    /// The spelling in this nest's language.
    fn either<T>(&self, c: T, fortran: T) -> T {
        if self.is_c { c } else { fortran }
    }

    fn is_openmp(&self) -> bool {
        self.syntax.standard().is_openmp()
    }

    /// Names a scalar where its value may be read.
    fn need(&self, scalar: &'static str) -> &'static str {
        self.needed.borrow_mut().insert(scalar);
        scalar
    }

    /// A loop from `first` through `last`.
    fn count(&self, variable: &str, [first, last]: [&str; 2], step: i64, body: &str) -> String {
        if !self.is_c {
            let step = if step == 1 { String::new() } else { format!(", {step}") };
            let body = syntax::indent(body);
            return format!("do {variable} = {first}, {last}{step}\n{body}end do\n");
        }
        let ty = if self.declares { format!("{} ", self.counter) } else { String::new() };
        let test = match (step > 0, self.random.chance(50)) {
            (true, true) => format!("<= {last}"),
            (true, false) => format!("< {last} + 1"),
            (false, true) => format!(">= {last}"),
            (false, false) => format!("> {last} - 1"),
        };
        let advance = match step {
            1 => "++".into(),
            -1 => "--".into(),
            2.. => format!(" += {step}"),
            _ => format!(" -= {}", -step),
        };
        let body = self.syntax.block(&[], body);
        format!("for ({ty}{variable} = {first}; {variable} {test}; {variable}{advance}) {body}")
    }
}

fn locals(declarations: &[&str]) -> Vec<Local> {
    let local = |it: &&str| Local { name: String::new(), declaration: it.to_string() };
    declarations.iter().map(local).collect()
}
