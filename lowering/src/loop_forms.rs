//! How each sequential `do` loop finds its end. Its trip count is fixed when it starts, and the
//! plainest form that keeps it so is chosen.

use rex_ir::plan::StepKind;
use rex_ir::visit::{any_stmt, each_expr};
use rex_ir::{
    Access, Expr, ExprKind, Indirection, Loop, LoopControl, LoopEnd, LoopTest, Stmt, StmtKind,
    Storage, SymbolId, Type, Unrolling,
};

use crate::analysis::{Analysis, Usage};

/// For code whose constructs are lowered.
pub fn choose(body: &mut [Stmt], analysis: &Analysis) {
    for stmt in body {
        if let StmtKind::Loop(nest) = &mut stmt.kind
            && nest.control.test == LoopTest::Through
        {
            nest.end = end(nest, analysis);
            // Atomic operations keep their order, so unrolling around them would only add code.
            if nest.control.limit.as_integer().is_none() && any_stmt(&nest.body, &is_atomic) {
                nest.unrolling = Unrolling::Never;
            }
        }
        stmt.blocks_mut().into_iter().for_each(|block| choose(block, analysis));
    }
}

fn is_atomic(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Step(step) if matches!(step.kind, StepKind::Atomic { .. }))
}

fn end(nest: &Loop, analysis: &Analysis) -> LoopEnd {
    let LoopControl { variable, limit, step, .. } = &nest.control;
    let (Type::Integer { bytes: bytes @ 4.., .. }, Some(step)) =
        (&analysis.unit[*variable].ty, step.as_integer())
    else {
        return LoopEnd::Count;
    };
    let largest = i128::MAX >> (128 - 8 * u32::from(*bytes.min(&16)));
    match limit.as_integer() {
        Some(limit) if limit.saturating_add(step).saturating_abs() <= largest => LoopEnd::Limit,
        None if step.abs() != 1 => LoopEnd::Count,
        None if analysis.options.optimize && is_steady(nest, analysis) => LoopEnd::Limit,
        None => LoopEnd::SavedLimit,
        Some(_) => LoopEnd::Count,
    }
}

/// Whether the limit has the same value after each pass.
fn is_steady(nest: &Loop, analysis: &Analysis) -> bool {
    let (unit, limit) = (analysis.unit, &nest.control.limit);
    let read = analysis.exprs([limit]);
    if !read.is_pure() {
        return false;
    }
    let inside = std::cell::LazyCell::new(|| analysis.body(&nest.body));
    // A step may stand for stores of other threads.
    let has_steps = any_stmt(&nest.body, &|stmt| matches!(stmt.kind, StmtKind::Step(_)));
    let keeps = |(&id, usage): (&SymbolId, &Usage)| {
        let symbol = &unit[id];
        if usage.access == Access::None || matches!(symbol.storage, Storage::Constant(_)) {
            return true;
        }
        let is_global = matches!(symbol.storage, Storage::Global(_));
        let is_untouched = || {
            let usage = inside.of(id);
            usage.access.max(usage.pointee) <= Access::Read
                && (!is_global || inside.calls.is_empty())
        };
        id != nest.control.variable
            && (usage.pointee == Access::None || !names_pointer(limit, analysis))
            && (symbol.attributes.read_only
                || (symbol.attributes.unaliased && !has_steps && is_untouched()))
    };
    read.variables.iter().all(keeps)
}

/// What holds for a variable does not hold for the targets of its pointers.
fn names_pointer(limit: &Expr, analysis: &Analysis) -> bool {
    let (unit, mut found) = (analysis.unit, false);
    each_expr(limit, &mut |part| {
        let indirection = match &part.kind {
            ExprKind::Variable(id) => Some(unit[*id].indirection),
            ExprKind::Member { base, field } => unit.field(base, *field).map(|it| it.indirection),
            _ => None,
        };
        found |= indirection == Some(Indirection::Pointer);
    });
    found
}
