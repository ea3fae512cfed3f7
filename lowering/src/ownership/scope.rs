//! The walk through a unit's device code, which knows the private copies at each statement.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use rex_ir::{CopyKind, Stmt, StmtKind, SymbolId, Unit};

use crate::door;

/// The code of a region, of a procedure or of a declared reduction, while it is out of its unit.
pub struct Code {
    pub body: Vec<Stmt>,
    /// For a region: the copies that its own construct makes.
    copies: Option<Vec<(SymbolId, CopyKind)>>,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// Whether each copy can have other allocations than its original. That of a reduction cannot.
    pub copies: BTreeMap<SymbolId, bool>,
    /// Those that may start with their originals' values.
    pub inherited: BTreeSet<SymbolId>,
    pub is_region: bool,
    /// It may not be reached, even if its region or procedure is.
    pub is_conditional: bool,
    /// In `where` or `forall`.
    pub is_masked: bool,
}

impl Code {
    /// Those of the regions, and then those of the procedures and of the reductions.
    pub fn take_all(unit: &mut Unit) -> Vec<Self> {
        let mut copies = Vec::from_iter(unit.regions.iter().map(|it| door::copied(&it.construct)));
        let mut copies = copies.drain(..);
        bodies(unit).map(|body| Self { body: take(body), copies: copies.next() }).collect()
    }

    pub fn put_back(codes: Vec<Self>, unit: &mut Unit) {
        bodies(unit).zip(codes).for_each(|(body, code)| *body = code.body);
    }

    /// Visits each statement before those inside it. What `action` puts in its place is not entered.
    pub fn each(&mut self, action: &mut impl FnMut(&mut Stmt, &Scope)) {
        let mut scope = Scope { is_region: self.copies.is_some(), ..Scope::default() };
        scope.enter(self.copies.iter().flatten().cloned());
        scope.block(&mut self.body, action);
    }
}

fn bodies(unit: &mut Unit) -> impl Iterator<Item = &mut Vec<Stmt>> {
    let regions = unit.regions.iter_mut().map(|it| &mut it.construct.body);
    let reducers = unit.reducers.iter_mut().flat_map(|it| [&mut it.combiner, &mut it.initializer]);
    regions.chain(unit.procedures.iter_mut().map(|it| &mut it.body)).chain(reducers)
}

impl Scope {
    fn enter(&mut self, copies: impl IntoIterator<Item = (SymbolId, CopyKind)>) {
        for (id, kind) in copies {
            self.copies.insert(id, !kind.is_reduction());
            self.inherited.extend(kind.is_first().then_some(id));
        }
    }

    fn block(&self, body: &mut [Stmt], action: &mut impl FnMut(&mut Stmt, &Scope)) {
        for stmt in body {
            let is_leaf = stmt.blocks().is_empty();
            action(stmt, self);
            if is_leaf {
                continue;
            }
            let mut inner = self.clone();
            match &stmt.kind {
                StmtKind::Construct(construct) => inner.enter(door::copied(construct)),
                StmtKind::If { .. } | StmtKind::Select { .. } | StmtKind::While { .. } => {
                    inner.is_conditional = true
                }
                StmtKind::Where { .. } | StmtKind::Forall { .. } => inner.is_masked = true,
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|block| inner.block(block, action));
        }
    }
}
