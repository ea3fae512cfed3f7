//! Drops the barriers that order nothing.

use rex_ir::plan::{Copies, StepKind, TeamSize};
use rex_ir::{Stmt, StmtKind, SymbolId, Type, Unit};

use crate::shape;

/// For a kernel, or for a team form, which `is_called`: its arguments have just been read, and a
/// barrier follows the call.
pub fn prune(body: &mut Vec<Stmt>, is_called: bool, unit: &Unit) {
    repeated(body, is_called, unit);
    trailing(body, &StepKind::BlockBarrier);
}

fn is_step(stmt: &Stmt, kind: &StepKind) -> bool {
    matches!(&stmt.kind, StmtKind::Step(step) if step.kind == *kind)
}

/// Whether the copies begin and end without touching memory that another thread may.
fn is_quiet(copies: &Copies) -> bool {
    copies.copies.iter().all(|copy| {
        let has_parts = !copy.parts.is_empty() || copy.owner.is_some();
        !(copy.first || copy.last || has_parts) && copy.reduction.is_none()
    })
}

/// Whether the first thread may store default values in it where it is declared.
fn has_defaults(symbol: SymbolId, unit: &Unit) -> bool {
    matches!(unit[symbol].ty.element(), Type::Record(_)) || unit.manages(symbol)
}

/// Drops block barriers with no access to memory since the last. `dirty` says whether there was
/// one before `body`, and the result whether there is one after it.
fn repeated(body: &mut Vec<Stmt>, mut dirty: bool, unit: &Unit) -> bool {
    body.retain_mut(|stmt| {
        if is_step(stmt, &StepKind::BlockBarrier) {
            return std::mem::replace(&mut dirty, false);
        }
        dirty = after(stmt, dirty, unit);
        true
    });
    dirty
}

fn after(stmt: &mut Stmt, dirty: bool, unit: &Unit) -> bool {
    match &mut stmt.kind {
        // What the first thread evaluates for the others ends with a barrier of its own.
        StmtKind::Comment(_) | StmtKind::Definition(_) | StmtKind::Declare { .. } => dirty,
        // Nothing follows a jump, and the place that it reaches counts as dirty.
        StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_) => false,
        StmtKind::Block(body) => repeated(body, dirty, unit),
        StmtKind::If { then, otherwise, .. } => {
            repeated(then, dirty, unit) | repeated(otherwise, dirty, unit)
        }
        StmtKind::Loop(nest) => around_loop(&mut nest.body, dirty, unit),
        StmtKind::While { body, .. } => around_loop(body, dirty, unit),
        StmtKind::Step(step) => match &step.kind {
            StepKind::Note(_) | StepKind::Start { .. } => dirty,
            StepKind::TeamVariable { symbol, .. } => dirty || has_defaults(*symbol, unit),
            StepKind::Copies(copies) => {
                let quiet = is_quiet(copies);
                let defaults = copies.copies.iter().any(|copy| has_defaults(copy.symbol, unit));
                repeated(&mut step.body, dirty || !quiet || defaults, unit) || !quiet
            }
            StepKind::Loops(loops) => around_loop(&mut step.body, dirty, unit) || loops.marks_last,
            StepKind::Parallel { size: TeamSize::Whole, .. } => {
                trailing(&mut step.body, &StepKind::Barrier);
                true
            }
            _ => true,
        },
        _ => true,
    }
}

fn around_loop(body: &mut Vec<Stmt>, dirty: bool, unit: &Unit) -> bool {
    let ends_clean = body.last().is_some_and(|last| is_step(last, &StepKind::BlockBarrier));
    let dirty = dirty || !ends_clean || body.iter().any(shape::has_open_jump);
    repeated(body, dirty, unit) || dirty
}

/// Drops barriers at the very end of `body`, where something else waits for all threads anyway.
fn trailing(body: &mut Vec<Stmt>, barrier: &StepKind) {
    let Some(at) = body.iter().rposition(|stmt| !shape::is_remark(stmt)) else { return };
    if is_step(&body[at], barrier) {
        body.remove(at);
        return trailing(body, barrier);
    }
    match &mut body[at].kind {
        StmtKind::Block(inner) => trailing(inner, barrier),
        StmtKind::Step(step) if matches!(&step.kind, StepKind::Copies(copies) if is_quiet(copies)) =>
        {
            trailing(&mut step.body, barrier);
        }
        _ => {}
    }
}
