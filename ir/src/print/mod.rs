//! The IR in words, for people: `rex dump` and the reports.
//!
//! One notation serves every language. A type is written as in `f64` or `[i32; 1:n]`, and a
//! fragment as the user's own text.

mod construct;
mod expr;
mod host_flow;
mod kernel;
mod operation;
mod step;
mod stmt;
mod transfer;
mod types;
mod unit;

use std::cell::RefCell;

pub use transfer::{Moved, moved};

use crate::directives::ClauseKind;
use crate::plan::Plan;
use crate::{Model, ProcedureId, Region, Sources, Span, SymbolId, Unit};

/// What a frontend made of a file.
pub fn unit(unit: &Unit, sources: &Sources) -> String {
    let mut printer = Printer::new(unit);
    printer.tables(sources);
    printer.regions(sources);
    printer.host_flow(sources);
    printer.text
}

/// What lowering decided.
pub fn plan(plan: &Plan, sources: &Sources) -> String {
    let mut printer = Printer::new(&plan.unit);
    printer.procedures(sources);
    for operation in &plan.operations {
        printer.operation(operation, sources);
        plan.kernels[operation.kernels.clone()].iter().for_each(|kernel| printer.kernel(kernel));
    }
    plan.insertions.iter().for_each(|insertion| printer.insertion(insertion, sources));
    printer.text
}

/// What a region asks its kernel to do: its code, with the types and constants that this names. It
/// has neither places nor the clauses that the host fulfils, and what rex has inferred is in `//`
/// comments.
///
/// The fingerprints in users' configurations rest on the rest of this text.
pub fn source(unit: &Unit, region: &Region) -> String {
    use ClauseKind::*;
    let mut construct = region.construct.clone();
    construct.directive.clauses.retain(|clause| {
        !matches!(clause.kind, Map | Defaultmap | Device | Depend | Nowait | NumTeams | ThreadLimit)
    });
    let mut printer = Printer::new(unit);
    printer.template_arguments(region);
    printer.with_names(|printer| printer.construct(&construct));
    printer.text
}

/// What some text does.
pub fn model(unit: &Unit, model: &Model) -> String {
    let mut printer = Printer::new(unit);
    printer.statements(&model.steps);
    model.value.iter().for_each(|value| printer.line(printer.expr(value)));
    printer.text
}

struct Printer<'a> {
    unit: &'a Unit,
    text: String,
    depth: usize,
    /// What the code has named, in order.
    named: RefCell<Vec<Named>>,
}

#[derive(Clone, PartialEq)]
enum Named {
    Symbol(SymbolId),
    Procedure(ProcedureId),
    /// By its declaration.
    Field(String),
}

impl<'a> Printer<'a> {
    fn new(unit: &'a Unit) -> Self {
        Self { unit, text: String::new(), depth: 0, named: RefCell::default() }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().lines() {
            self.text += format!("{}{line}", "    ".repeat(self.depth)).trim_end();
            self.text.push('\n');
        }
    }

    /// Starts an item of the file.
    fn paragraph(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    fn braces(&mut self, heading: impl AsRef<str>, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", heading.as_ref()).trim_start());
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}");
    }

    fn note(&self, name: Named) {
        let mut named = self.named.borrow_mut();
        if !named.contains(&name) {
            named.push(name);
        }
    }

    /// Prints code, after a declaration of each thing that it names.
    fn with_names(&mut self, code: impl FnOnce(&mut Self)) {
        self.named.get_mut().clear();
        let before = std::mem::take(&mut self.text);
        code(self);
        let code = std::mem::replace(&mut self.text, before);
        // A declaration may name more.
        for index in 0.. {
            let Some(name) = self.named.get_mut().get(index).cloned() else { break };
            self.line(match name {
                Named::Symbol(id) => format!("uses {}", self.annotated(id)),
                Named::Procedure(id) => format!("calls {}", self.signature(id)),
                Named::Field(declaration) => format!("uses {declaration}"),
            });
        }
        self.text += &code;
    }
}

fn place(span: Span, sources: &Sources) -> String {
    format!("{}:{}", sources.get(span.file).name, sources.line(span))
}

fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    items.into_iter().map(Into::into).collect::<Vec<String>>().join(", ")
}

/// The text, and after `separator` each of the words that holds.
fn qualified<'w>(
    text: impl Into<String>,
    separator: &str,
    words: impl IntoIterator<Item = (bool, &'w str)>,
) -> String {
    match list(words.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word)) {
        words if words.is_empty() => text.into(),
        words => text.into() + separator + &words,
    }
}
