//! The variables whose allocations device code may change.

use std::collections::BTreeSet;

use rex_ir::{Expr, ExprKind, Indirection, Stmt, StmtKind, SymbolId, Unit, visit};

use super::holders::Holders;
use super::scope::Code;
use crate::{arrays, shape};

/// The designators whose allocations a statement itself may change.
fn changed<'s>(stmt: &'s Stmt, unit: &Unit) -> Vec<&'s Expr> {
    match &stmt.kind {
        StmtKind::Allocation(allocation) => allocation.changed().collect(),
        StmtKind::Assign { target, value } if may_allocate(target, value, unit) => vec![target],
        _ => Vec::new(),
    }
}

pub fn may_allocate(target: &Expr, value: &Expr, unit: &Unit) -> bool {
    unit.owns_allocations(&target.ty)
        || (unit.indirection(target) == Indirection::Allocatable
            && !arrays::keeps_shape(target, value, unit))
}

pub fn may_have_any(codes: &[Code], unit: &Unit) -> bool {
    let is_one = |stmt: &Stmt| {
        let is_declared = shape::declared(stmt).is_some_and(|id| unit.has_allocations(id));
        is_declared || !changed(stmt, unit).is_empty()
    };
    codes.iter().any(|code| visit::any_stmt(&code.body, &is_one))
}

pub fn reallocated(codes: &mut [Code], holders: &Holders, unit: &Unit) -> BTreeSet<SymbolId> {
    // `None` stands for all that pointers reach. An edge says that its end changes if its start does.
    let mut edges = BTreeSet::<(Option<SymbolId>, Option<SymbolId>)>::new();
    let mut pending = Vec::new();
    let leads_on = |id: &SymbolId| {
        unit[*id].indirection != Indirection::Direct || unit.holds_addresses(&unit[*id].ty)
    };
    for code in codes {
        code.each(&mut |stmt, scope| {
            let own = |expr: &Expr| {
                let kinds = holders.holder(expr, scope, unit) | holders.data(expr, scope, unit);
                expr.root().filter(|id| kinds.own && leads_on(id))
            };
            let (mut pointed, mut aliases) = (Vec::new(), Vec::new());
            pending.extend(
                changed(stmt, unit)
                    .into_iter()
                    .filter(|_| !scope.is_masked)
                    .filter_map(own)
                    .map(Some),
            );
            match &stmt.kind {
                StmtKind::Declare { symbol, .. } if unit.has_allocations(*symbol) => {
                    pending.push(Some(*symbol))
                }
                StmtKind::Associate { symbol, target } => {
                    aliases.push((Some(*symbol), own(target)))
                }
                StmtKind::PointTo { pointer, target, .. } => {
                    pointed.extend([Some(pointer), target.as_ref()].into_iter().flatten())
                }
                _ => {}
            }
            for expr in stmt.exprs() {
                visit::each_expr(expr, &mut |part| match &part.kind {
                    ExprKind::Structure(values) => {
                        pointed.extend(values.iter().enumerate().filter_map(|(at, it)| {
                            (unit.field(part, at)?.indirection == Indirection::Pointer)
                                .then_some(it)
                        }))
                    }
                    _ => pointed.extend(super::is_pointer(part, unit).then_some(part)),
                });
            }
            for (dummy, actual) in shape::arguments(stmt, unit) {
                edges.extend(own(actual).map(|root| (Some(dummy), Some(root))));
                pointed.extend((unit[dummy].indirection == Indirection::Pointer).then_some(actual));
            }
            aliases.extend(pointed.into_iter().map(|it| (None, own(it))));
            for (one, other) in aliases.into_iter().filter(|it| it.1.is_some()) {
                edges.extend([(one, other), (other, one)]);
            }
        });
    }
    let mut found = BTreeSet::new();
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            let next = edges.range((node, None)..).take_while(|it| it.0 == node);
            pending.extend(next.map(|it| it.1));
        }
    }
    found.into_iter().flatten().collect()
}
