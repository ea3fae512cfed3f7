//! One case, in either language: its variables, and what happens to them.
//!
//! A case is valid by construction. [`data`] knows which side holds the current value of each
//! [`Slot`], and moves it before the other side needs it. A [`region`] gives each slot a role, which
//! says what an iteration may do with it, and [`access`] keeps to that role under any alias.

mod access;
mod call;
mod data;
mod gangs;
mod launch;
mod mapping;
mod region;
mod variable;

use crate::program::{File, Generator, Parts};
use crate::random::Random;
use crate::syntax::{Local, Procedure, Standard, Syntax};
use variable::{Slot, Variable};

struct Case {
    syntax: &'static dyn Syntax,
    random: Random,
    seed: u64,
    /// Each region has an iteration, and each array an element in use, for every row and column.
    rows: i64,
    columns: i64,
    /// The first is an array, which takes a result from each iteration of each region.
    variables: Vec<Variable>,
    slots: Vec<Slot>,
    regions: i64,
    /// The current region has `critical` in place of `atomic`.
    uses_critical: bool,
    names: usize,
    parts: Parts,
    /// The file and the variables of the procedure or block that is being written.
    file: File,
    locals: Vec<Local>,
}

/// Cases about where data lives and which threads share it, in one language.
pub struct Sharing(pub &'static dyn Syntax);

impl Generator for Sharing {
    fn name(&self) -> &'static str {
        self.0.language()
    }

    fn standard(&self) -> Standard {
        self.0.standard()
    }

    fn case(&self, seed: u64) -> Parts {
        generate(self.0, seed)
    }

    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)> {
        self.0.files(parts, seeds)
    }

    fn comment(&self, text: &str) -> String {
        self.0.comment(text)
    }
}

fn generate(syntax: &'static dyn Syntax, seed: u64) -> Parts {
    let random = Random::new(seed);
    let (rows, columns) = random.pick(&[(2, 3), (3, 4), (4, 2), (5, 3), (2, 17), (9, 4)]);
    let mut case = Case {
        syntax,
        random,
        seed,
        rows,
        columns,
        variables: Vec::new(),
        slots: Vec::new(),
        regions: 0,
        uses_critical: false,
        names: 0,
        parts: Parts::default(),
        file: File::Main,
        locals: Vec::new(),
    };
    let mut body = case.declare_variables();
    while case.regions < 3 {
        body += &case.step(2);
    }
    body += &case.report(0, &Vec::from_iter(0..case.slots.len()));
    let procedure = Procedure {
        name: format!("case_{seed}"),
        file: File::Main,
        arguments: Vec::new(),
        locals: case.locals,
        body,
        level: None,
        accumulates: None,
    };
    syntax.procedure(procedure, &mut case.parts);
    case.parts
}

impl Case {
    fn count(&self) -> i64 {
        self.rows * self.columns
    }

    fn standard(&self) -> Standard {
        self.syntax.standard()
    }

    fn map_clause(&self, kind: &str, items: &[String]) -> String {
        self.standard().map(kind, &items.join(", "))
    }

    fn local_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn global_name(&mut self, stem: &str) -> String {
        format!("{}_{}", self.local_name(stem), self.seed)
    }

    /// Writes some code, and returns the variables that it needs.
    fn in_scope(&mut self, write: impl FnOnce(&mut Self) -> String) -> (Vec<Local>, String) {
        let outer = std::mem::take(&mut self.locals);
        let code = write(self);
        (std::mem::replace(&mut self.locals, outer), code)
    }
}

fn clause(name: &str, kind: &str, items: &[String]) -> String {
    let colon = if kind.is_empty() { "" } else { ": " };
    format!("{name}({kind}{colon}{})", items.join(", "))
}
