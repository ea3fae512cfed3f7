//! Builds the unit from clang's tree: each region, and then whatever its code leads to.
//!
//! Each stage uses only those above it:
//!
//! | Stage | State | Job |
//! |---|---|---|
//! | [`queries`] | [`Tree`], read-only | answers questions about nodes, entities and types |
//! | [`analysis`] | | finds what code does to variables, addresses and loops |
//! | [`tables`] | [`Tables`] | fills the unit's symbols, records and lambdas |
//! | [`reachability`] | [`Reached`] | finds the declarations that the device file needs |
//! | [`model`] | | says what text does to each element, as a typed tree |
//! | [`adapt`] | [`Adapter`], with a [`Scope`] | edits the user's text for CUDA, and sums it up |
//! | [`constructs`] | `Statements` | builds regions, and the statements that lowering must see |
//! | [`emit`] | | puts the declarations in order |
//! | [`host_flow`] | | describes the host code around the regions |
//!
//! Text leads to declarations and functions, which are text again. So two stages are handed a way
//! to call a later one: [`reachability::CheckItem`] and [`adapt::Nested`].

mod adapt;
mod analysis;
mod constructs;
mod emit;
mod host_flow;
mod model;
mod queries;
mod reachability;
mod scope;
mod tables;

use rex_ir::{Diagnostic, Sources, Unit};

use crate::Options;
use crate::ast::Ast;
use crate::preprocess::Table;
use crate::sites::{Site, Unread};
use crate::text::Text;
use crate::unevaluated::Operands;
use adapt::Adapter;
use constructs::Failures;
use queries::Tree;
use queries::targets::Targets;
use reachability::Reached;
use scope::Scope;
use tables::Tables;

pub use queries::template_parameters::template_parameters;

type Outcome<T> = Result<T, Diagnostic>;

/// All that is known about a file.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub ast: &'a Ast,
    pub text: &'a Text<'a>,
    pub macros: &'a Table,
    pub sites: &'a [Site],
    pub templates: &'a [Site],
    pub unread: &'a [Unread],
    pub unevaluated: &'a Operands,
    pub options: &'a Options,
    pub sources: &'a Sources,
}

/// Adds device code to a unit that has only its directives.
pub fn build(input: Input, unit: Unit) -> (Unit, Vec<Diagnostic>) {
    let (index, none) = (queries::Index::new(input), Targets::default());
    let tree = Tree::new(input, &index, &none, unit.file);
    let (targets, errors) = Targets::read(&tree);
    let tree = Tree { targets: &targets, ..tree };
    let mut failures = Failures::default();
    let mut tables = fill(&tree, unit.clone(), &mut failures);
    if !failures.is_empty() {
        // What a refused region had already needed must not stay in the tables.
        tables = fill(&tree, unit, &mut failures);
    }
    tables.unit.host_flow = host_flow::describe(&tree, &tables.unit);
    (tables.unit, [tree.clang_errors(), errors, tables.diagnostics].concat())
}

fn fill(tree: &Tree, unit: Unit, failures: &mut Failures) -> Tables {
    let mut tables = Tables::new(unit);
    let mut adapter = Adapter {
        tree,
        tables: &mut tables,
        reached: &mut Reached::default(),
        scope: &mut Scope::default(),
        nested: &constructs::Constructs,
        depth: 0,
    };
    constructs::build(&mut adapter, failures);
    emit::finish(&mut adapter);
    tables
}
