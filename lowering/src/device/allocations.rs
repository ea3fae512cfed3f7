//! Whether the threads of a team keep what they allocate to themselves.

use rex_ir::plan::{Owner, StepKind};
use rex_ir::{Expr, Stmt, StmtKind, SymbolId, Unit};

use crate::shape;

/// Whether lowered code changes only the allocations of variables that it declares, or that are `own`.
pub fn stay_private(body: &[Stmt], own: &[SymbolId], unit: &Unit) -> bool {
    let mut own = own.to_vec();
    body.iter().all(|stmt| {
        let is_own = |object: &Expr| {
            let root = object.root().filter(|id| unit[*id].attributes.reallocated);
            root.is_none_or(|id| own.contains(&id) && !shape::is_behind_pointer(object, unit))
        };
        let mut inner = own.clone();
        let stays = match &stmt.kind {
            StmtKind::Allocation(allocation) => allocation.changed().all(is_own),
            StmtKind::PointTo { .. } => stmt.exprs().into_iter().all(is_own),
            StmtKind::Assign { target, .. } => !unit.holds_addresses(&target.ty) || is_own(target),
            StmtKind::Step(step) if let StepKind::Copies(copies) = &step.kind => {
                inner.extend(copies.copies.iter().map(|copy| copy.symbol));
                let mut stored = copies.copies.iter().filter(|it| it.last);
                stored.all(|it| it.owner != Some(Owner::Device) || own.contains(&it.symbol))
            }
            _ => true,
        };
        let are_passed_own = shape::arguments(stmt, unit).into_iter().all(|(dummy, actual)| {
            let is_target = unit.indirection(actual) == rex_ir::Indirection::Pointer;
            !unit[dummy].attributes.reallocated || (is_own(actual) && !is_target)
        });
        if let StmtKind::Declare { symbol, .. } = stmt.kind {
            own.push(symbol);
        }
        stays && are_passed_own && stmt.blocks().iter().all(|it| stay_private(it, &inner, unit))
    })
}
