//! Who owns each allocation that device code may change.
//!
//! Device code owns what it declares, its private copies, and what it allocates. The host owns what
//! is mapped, and there a change stops the program. A dummy is what its actual arguments are, and one
//! that is given both kinds gets a further argument that says which.
//!
//! Afterwards an [`Allocation`] is of device code's own objects or in place, a plain assignment
//! never allocates, and the variables that may change are [`rex_ir::Attributes::reallocated`].

mod changes;
mod holders;
mod rewrite;
mod scope;
mod scratch;

use rex_ir::allocation::{Allocation, Change};
use rex_ir::{Diagnostic, Indirection, Intent, Stmt, StmtKind, Storage, Unit};

use holders::Holders;
use rewrite::Rewriter;
use scope::Code;

/// The diagnostics of each region, and of each procedure.
pub fn settle(unit: &mut Unit) -> [Vec<Vec<Diagnostic>>; 2] {
    renew_dummies(unit);
    let mut regions = std::mem::take(&mut unit.regions);
    regions.iter_mut().for_each(|it| scratch::declare(&mut it.construct, unit));
    unit.regions = regions;
    let mut codes = Code::take_all(unit);
    let mut found = vec![Vec::new(); codes.len()];
    if changes::may_have_any(&codes, unit) {
        let holders = Holders::solve(&mut codes, unit);
        for id in changes::reallocated(&mut codes, &holders, unit) {
            unit.symbols[id.index()].attributes.reallocated = true;
        }
        let mut rewriter = Rewriter::new(holders, unit);
        found = codes.iter_mut().map(|code| rewriter.rewrite(code, unit)).collect();
    }
    Code::put_back(codes, unit);
    let mut found = found.into_iter();
    [unit.regions.len(), unit.procedures.len()].map(|count| found.by_ref().take(count).collect())
}

/// An `intent(out)` argument loses its allocations on entry.
fn renew_dummies(unit: &mut Unit) {
    for index in 0..unit.procedures.len() {
        let dummies = unit.procedures[index].arguments.iter().copied();
        let renewed = dummies.filter(|&id| {
            unit[id].storage == Storage::Argument(Intent::Out) && unit.has_allocations(id)
        });
        let renewals = Vec::from_iter(renewed.map(|id| {
            let object = crate::shape::variable(id, unit, unit[id].span);
            statement(object, Change::Renew { in_place: false }, unit[id].span)
        }));
        let procedure = &mut unit.procedures[index];
        if procedure.linkage != rex_ir::Linkage::Imported {
            procedure.body.splice(0..0, renewals);
        }
    }
}

fn statement(object: rex_ir::Expr, change: Change, span: rex_ir::Span) -> Stmt {
    Stmt::new(StmtKind::Allocation(Box::new(Allocation { object, change })), span)
}

fn is_pointer(designator: &rex_ir::Expr, unit: &Unit) -> bool {
    unit.indirection(designator) == Indirection::Pointer
}
