//! Cases in C and C++ whose regions print what their text means: which declaration a name finds,
//! which overload a call takes, how a value converts, and what a lambda captured.
//!
//! Every name comes from a small [`pool`], so most are declared many times. [`scope`] and
//! [`overload`] follow the languages' rules far enough to know that a use is valid. What it gives is
//! left to the host compiler: each declaration has a number of its own, which the regions print.
//!
//! No behaviour is undefined, because every variable and argument stays between 0 and 100. Only a
//! [`probe`] leaves that range, and nothing computes with its result.

mod class;
mod declaration;
mod entity;
mod expression;
mod function;
mod host;
mod lambda;
mod overload;
mod pool;
mod probe;
mod region;
mod scope;

use std::collections::{BTreeMap, HashSet};

use crate::program::{Generator, Parts};
use crate::random::Random;
use entity::Kind;
use pool::Pool;
use scope::{EntityId, Form, ScopeId, Scopes};

pub use pool::CASES_PER_PROGRAM;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
}

/// Where the code that is being written runs.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Device,
    /// Device code whose block also holds a directive.
    BesideDirective,
}

struct Case {
    random: Random,
    seed: u64,
    cxx: bool,
    pool: Pool,
    scopes: Scopes,
    side: Side,
    /// The last number that a declaration was given.
    number: i64,
    /// How many regions and steps the case has, and how many probes the current region.
    regions: usize,
    steps: usize,
    probes: usize,
    /// How a block declares each variable that has external linkage.
    externals: BTreeMap<EntityId, String>,
    /// The labels of the current function.
    labels: HashSet<String>,
    /// The host has a reference, of whose target a region may have a separate copy.
    has_host_reference: bool,
    /// Functions that get no more overloads, as rex refuses a call that one could take over.
    closed: HashSet<String>,
}

impl Case {
    fn new(language: Language, seed: u64) -> Self {
        let (random, cxx) = (Random::new(seed), language == Language::Cxx);
        let pool = Pool::new(&random, language, seed);
        let mut scopes = Scopes::new();
        pool.foreign().for_each(|name| _ = scopes.declare(name, Kind::Foreign));
        Self {
            random,
            seed,
            cxx,
            pool,
            scopes,
            side: Side::Host,
            number: 0,
            regions: 0,
            steps: 0,
            probes: 0,
            externals: BTreeMap::new(),
            labels: HashSet::new(),
            has_host_reference: false,
            closed: HashSet::new(),
        }
    }

    /// A number from 2 to 72 that the 70 before it were not.
    fn own_number(&mut self) -> i64 {
        self.number = (self.number + 17) % 71;
        self.number + 2
    }

    /// The first success in several tries.
    fn attempt<T>(&mut self, mut make: impl FnMut(&mut Self) -> Option<T>) -> Option<T> {
        (0..40).find_map(|_| make(self))
    }

    /// Up to `most` pieces of text, and at least half as many tries.
    fn several(&mut self, most: i64, mut make: impl FnMut(&mut Self) -> Option<String>) -> String {
        (0..self.random.between(most / 2..=most)).filter_map(|_| make(self)).collect()
    }

    /// Writes in a new scope.
    fn within<T>(&mut self, form: Form, write: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.scopes.add(form);
        self.inside(scope, write)
    }

    fn inside<T>(&mut self, scope: ScopeId, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scopes.current, scope);
        let written = write(self);
        self.scopes.current = outer;
        written
    }

    fn on<T>(&mut self, side: Side, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.side, side);
        let written = write(self);
        self.side = outer;
        written
    }
}

impl Generator for Language {
    fn name(&self) -> &'static str {
        match self {
            Self::C => "meaning_c",
            Self::Cxx => "meaning_cxx",
        }
    }

    fn case(&self, seed: u64) -> Parts {
        let mut case = Case::new(*self, seed);
        // What follows a region reaches the device file too, through the regions after it.
        let text = String::from_iter((0..3).map(|_| case.outer_declarations(6) + &case.step()));
        let steps = match self {
            Self::C => {
                String::from_iter((1..=case.steps).map(|it| format!("step_{seed}_{it}();\n")))
            }
            Self::Cxx => "run_steps();\n".into(),
        };
        let main = format!(
            "{text}static void case_{seed}(void) {{\ncurrent_seed = {seed};\n{steps}\
             puts(\"{seed} end\");\n}}\n"
        );
        Parts { main: indent(&main), ..Parts::default() }
    }

    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)> {
        let main = format!(
            "#include \"prelude.h\"\n{}{}",
            parts.main,
            crate::syntax::c_main(seeds, "atoi")
        );
        let name = if *self == Self::C { "main.c" } else { "main.cpp" };
        vec![("prelude.h", include_str!("prelude.h").into()), (name, main)]
    }

    fn comment(&self, text: &str) -> String {
        format!("\n// {text}\n")
    }

    fn may_be_refused(&self) -> bool {
        true
    }
}

/// Indents lines by their braces.
fn indent(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let own = if line.starts_with('#') { 0 } else { depth };
        depth += usize::from(line.ends_with('{'));
        format!("{}{line}\n", "  ".repeat(own))
    };
    text.lines().map(line).collect()
}
