//! All that device code has led to so far.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_ir::{Fragment, GlobalId, ProcedureId, TextTeams};

use super::introspection::Topics;
use crate::ast::{DeclId, RecordLayout, Shape, TypeId};
use crate::device::queries::Tree;
use crate::device::queries::declarations::Item;

#[derive(Clone, Default)]
pub struct Reached {
    pub(super) entities: HashSet<DeclId>,
    /// The class templates whose specializations have been seen to.
    pub(super) specialized: HashSet<DeclId>,
    /// By the end and start of their tokens, which puts each after those that it needs.
    pub items: BTreeMap<(usize, usize), Item>,
    /// Those that are named, and so must be there even if nothing of them is.
    pub namespaces: BTreeSet<DeclId>,
    /// The functions that stay text, with what each does.
    pub functions: HashMap<DeclId, Fragment>,
    /// The same functions, and the templates that they come from.
    pub on_device: HashSet<DeclId>,
    /// The members that must be public, by where they are declared.
    pub published: HashSet<usize>,
    /// The classes whose bases must be.
    pub open_bases: HashSet<DeclId>,
    pub text_teams: TextTeams,
    /// Functions of the library that the user's own overloads must not hide.
    pub overloaded: BTreeSet<String>,
    /// Procedures that such functions call.
    pub prototypes: BTreeMap<DeclId, ProcedureId>,
    /// Globals that such functions name, with the first token that does.
    pub globals: BTreeMap<GlobalId, usize>,
    /// The variables that have a device copy without `declare target`.
    pub implicit: BTreeMap<DeclId, GlobalId>,
    /// OpenMP's types of locks.
    pub locks: BTreeSet<DeclId>,
    /// Records whose layout the device file asserts.
    pub records: Vec<DeclId>,
    /// Classes that decide whether another's members go in the tail padding of its base.
    pub overlaid: HashSet<DeclId>,
    pub topics: Topics,
    /// All the code that runs is known, so what is missing for the questions can be added.
    pub is_answering: bool,
}

impl Reached {
    pub fn has(&self, entity: DeclId) -> bool {
        self.entities.contains(&entity) || self.specialized.contains(&entity)
    }

    /// Changes whenever the text of an item may.
    pub fn progress(&self) -> impl PartialEq + use<> {
        let counts = [self.items.len(), self.on_device.len(), self.entities.len()];
        (counts, self.topics.clone())
    }
}

impl Reached {
    /// Notes a member that a region names, or that generated code does.
    pub fn publish(&mut self, tree: &Tree, member: DeclId) {
        let ast = tree.ast;
        for each in [member].into_iter().chain(ast.ancestors(member)) {
            self.published.extend(ast.patterns(each).filter_map(|it| ast[it].at));
        }
    }

    /// Notes the classes that must not be plain data, as a record has members in a base's tail
    /// padding. The ABI allows that only behind a base that is not.
    pub fn keep_tail_padding(&mut self, tree: &Tree, record: &RecordLayout) {
        let ast = tree.ast;
        let fields = record.fields.iter().map(|&field| ast[field].offset / 8);
        let starts: Vec<u64> = fields.chain(record.bases.iter().map(|base| base.1)).collect();
        let is_overlaid = |&&(base, start): &&(TypeId, u64)| {
            let size = tree.size_and_alignment(base).0;
            starts.iter().any(|other| (start + 1..start + size).contains(other))
        };
        let mut open: Vec<TypeId> =
            record.bases.iter().filter(is_overlaid).map(|it| it.0).collect();
        while let Some(ty) = open.pop().map(|it| ast.element(it)) {
            if let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) {
                self.overlaid.extend(ast.patterns(class));
                open.extend(layout.fields.iter().map(|&field| ast[field].ty));
                open.extend(layout.bases.iter().map(|base| base.0));
            }
        }
    }
}
