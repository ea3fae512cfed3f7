//! The host's allocatables that a region allocates, uses and deallocates again.
//!
//! No value passes through such a variable, so it is a local variable of those statements.

use std::collections::BTreeSet;

use rex_ir::allocation::Change;
use rex_ir::{Construct, Indirection, Stmt, StmtKind, Storage, SymbolId, Unit, visit};

use crate::{door, shape};

pub fn declare(region: &mut Construct, unit: &mut Unit) {
    let mut candidates = BTreeSet::new();
    let mut own = BTreeSet::from_iter(door::copied(region).into_iter().map(|it| it.0));
    visit::each_stmt(&region.body, &mut |stmt| match &stmt.kind {
        StmtKind::Construct(inner) => own.extend(door::copied(inner).into_iter().map(|it| it.0)),
        StmtKind::Allocation(allocation) => candidates.extend(allocation.object.as_variable()),
        _ => own.extend(shape::declared(stmt)),
    });
    for &id in candidates.difference(&own) {
        // A procedure would still reach a global by its own symbol.
        let is_plain = unit[id].indirection == Indirection::Allocatable
            && !matches!(unit[id].storage, Storage::Global(_));
        let mut body = region.body.clone();
        if is_plain && enclose(&mut body, id) {
            region.body = body;
            unit.changed_in_place.insert(id);
        }
    }
}

/// Declares the variable around each stretch from its `allocate` to its `deallocate`, and says
/// whether those have all its uses.
fn enclose(body: &mut Vec<Stmt>, id: SymbolId) -> bool {
    let mut at = 0;
    while at < body.len() {
        let allocates = |it: &Change| matches!(it, Change::Allocate { may_fail: false, .. });
        let frees = |it: &Stmt| does(it, id, &|change| *change == Change::Deallocate);
        match body[at..].iter().position(frees).filter(|_| does(&body[at], id, &allocates)) {
            Some(last) if !has_jumps(&body[at..=at + last]) => {
                let span = body[at].span;
                let declare = StmtKind::Declare { symbol: id, initializer: None, constant: false };
                let inner =
                    [Stmt::new(declare, span)].into_iter().chain(body.drain(at..=at + last));
                let block = Stmt::new(StmtKind::Block(inner.collect()), span);
                body.insert(at, block);
            }
            _ if body[at].exprs().into_iter().any(|it| crate::arrays::mentions(it, &[id])) => {
                return false;
            }
            _ if body[at].blocks_mut().into_iter().all(|block| enclose(block, id)) => {}
            _ => return false,
        }
        at += 1;
    }
    true
}

/// Whether a statement is sure to make some change, alone or for a list of variables.
fn does(stmt: &Stmt, id: SymbolId, is_it: &dyn Fn(&Change) -> bool) -> bool {
    let is_change = |it: &Stmt| matches!(it.kind, StmtKind::Allocation(_));
    match &stmt.kind {
        StmtKind::Allocation(it) => it.object.as_variable() == Some(id) && is_it(&it.change),
        StmtKind::Block(all) => {
            all.iter().all(is_change) && all.iter().any(|it| does(it, id, is_it))
        }
        _ => false,
    }
}

fn has_jumps(body: &[Stmt]) -> bool {
    body.iter().any(shape::has_open_jump)
}
