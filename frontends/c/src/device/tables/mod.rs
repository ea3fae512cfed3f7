//! The unit in the making, with the entry that each entity has in it.

mod host_edits;
mod lambdas;
mod symbols;
mod types;

use std::collections::HashMap;

use rex_ir::{Diagnostic, MapperId, Pieces, ProcedureId, RecordId, SymbolId, Unit};

use crate::ast::{DeclId, NodeId, Tokens};
use crate::device::analysis::addresses::Addresses;

#[derive(Default)]
pub struct Tables {
    pub unit: Unit,
    pub diagnostics: Vec<Diagnostic>,
    pub symbols: HashMap<DeclId, SymbolId>,
    records: HashMap<DeclId, RecordId>,
    pub procedures: HashMap<DeclId, ProcedureId>,
    /// With the tokens in which each is visible.
    pub mappers: Vec<(MapperId, Tokens)>,
    /// A token of each of the unit's lambdas.
    lambda_starts: HashMap<usize, usize>,
    pub outlined: Outlined,
    /// What symbols' attributes come from.
    pub addresses: Addresses,
}

#[derive(Default)]
pub struct Outlined {
    /// By probe, which each instantiation has its own of.
    pub constructs: HashMap<NodeId, OutlinedConstruct>,
    /// By the first token of a probe: the one call that must serve every instantiation.
    pub calls: HashMap<usize, Pieces>,
    /// The procedure that has the whole body of a function, for a team form, if there can be one.
    pub bodies: HashMap<DeclId, Option<ProcedureId>>,
}

#[derive(Clone)]
pub struct OutlinedConstruct {
    pub procedure: ProcedureId,
    pub tag: String,
    /// A mention of each variable that it takes.
    pub arguments: Vec<NodeId>,
    pub takes_this: bool,
}

impl Tables {
    pub fn new(unit: Unit) -> Self {
        Self { unit, ..Self::default() }
    }

    pub fn mappers_at(&self, at: usize) -> Vec<MapperId> {
        self.mappers.iter().filter(|(_, visible)| visible.contains(&at)).map(|it| it.0).collect()
    }
}
