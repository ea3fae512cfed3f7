//! Recognises the statements of an `atomic` construct (OpenMP 5.2, section 4.3.1.3).

use rex_ir::directives::{ClauseKind, Directive};
use rex_ir::update::{
    alike, assignment, code, extreme, mentions, only_assignment, plain, unconverted, update,
};
use rex_ir::{Atomic, AtomicOperation, BinaryOp, Captured, Expr, ExprKind, Stmt, StmtKind};

use super::operators::convert;
use super::types::same_element;
use crate::error::{Result, misplaced};

pub(crate) fn recognise(directive: &Directive<Expr>, body: &[Stmt]) -> Result<Atomic> {
    let has = |kind| directive.clause(kind).is_some();
    let body = code(body);
    let change = |stmt: &Stmt| match (has(ClauseKind::Compare), has(ClauseKind::Write)) {
        (true, _) => conditional(stmt),
        (_, true) => write(stmt),
        _ => update(stmt),
    };
    let found = match body[..] {
        [stmt] if has(ClauseKind::Read) => assignment(stmt).and_then(|(into, value)| {
            let target = unconverted(value);
            target.root()?;
            let capture = Some((into.clone(), Captured::Before));
            Some(Atomic { capture, ..plain(target, AtomicOperation::Read) })
        }),
        [stmt] => {
            change(stmt).filter(|atomic| atomic.capture.is_some() == has(ClauseKind::Capture))
        }
        [first, second] if has(ClauseKind::Capture) => {
            captured(change(second).or_else(|| write(second)), first, Captured::Before)
                .or_else(|| captured(change(first), second, Captured::After))
                .or_else(|| with_outcome(first, second))
        }
        _ => None,
    };
    found.filter(|atomic| atomic.target.ty.is_scalar()).ok_or_else(|| {
        let span = body.first().map_or(directive.span, |stmt| stmt.span);
        misplaced(span, "this is not a form that this `atomic` construct allows")
            .label(directive.span, "the construct")
            .help("use a form of the standard, such as `x = x + value` for an update")
    })
}

fn write(stmt: &Stmt) -> Option<Atomic> {
    let (target, value) = assignment(stmt)?;
    (!mentions(value, target)).then(|| plain(target, AtomicOperation::Write(value.clone())))
}

fn captured(atomic: Option<Atomic>, stmt: &Stmt, when: Captured) -> Option<Atomic> {
    let (atomic, (into, value)) = (atomic?, assignment(stmt)?);
    (atomic.capture.is_none() && alike(value, &atomic.target))
        .then(|| Atomic { capture: Some((into.clone(), when)), ..atomic })
}

/// `if (x == e) x = d`, with an optional `else v = x`, or `if (x < e) x = e`.
fn conditional(stmt: &Stmt) -> Option<Atomic> {
    let StmtKind::If { condition, then, otherwise } = &stmt.kind else { return None };
    compared(condition, then, otherwise)
}

fn compared(condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Option<Atomic> {
    let ExprKind::Binary(test, left, right) = &unconverted(condition).kind else { return None };
    let (target, desired) = only_assignment(then)?;
    let target_first = alike(left, target);
    let other = if target_first { right } else { alike(right, target).then_some(left)? };
    let operation = match test {
        BinaryOp::Equal | BinaryOp::Equivalent if same_element(&other.ty, &target.ty) => {
            let expected = convert((**other).clone(), &target.ty);
            AtomicOperation::Exchange { expected, desired: desired.clone() }
        }
        _ => extreme(condition, target, desired)?,
    };
    match code(otherwise)[..] {
        [] => Some(plain(target, operation)),
        [stmt] => captured(Some(plain(target, operation)), stmt, Captured::OnFailure),
        _ => None,
    }
}

/// `r = x == e`, then `if (r) x = d`.
fn with_outcome(first: &Stmt, second: &Stmt) -> Option<Atomic> {
    let (outcome, comparison) = assignment(first)?;
    let StmtKind::If { condition, then, otherwise } = &second.kind else { return None };
    let atomic = compared(comparison, then, otherwise).filter(|_| alike(condition, outcome))?;
    matches!(atomic.operation, AtomicOperation::Exchange { .. })
        .then(|| Atomic { outcome: Some(outcome.clone()), ..atomic })
}
