//! Recognises the statements of an `atomic` construct (OpenMP 5.2, section 4.3.1.3).

use rex_ir::omp::{ClauseKind, Directive};
use rex_ir::{
    Atomic, AtomicOperation, AtomicOperator, BinaryOp, Captured, Expr, ExprKind, Intrinsic, Stmt,
    StmtKind, visit,
};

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
    })
}

fn code(body: &[Stmt]) -> Vec<&Stmt> {
    body.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Comment(_))).collect()
}

fn plain(target: &Expr, operation: AtomicOperation) -> Atomic {
    Atomic { target: target.clone(), operation, capture: None, outcome: None, is_plain: true }
}

fn assignment(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    match &stmt.kind {
        StmtKind::Assign { target, value } => Some((target, value)),
        _ => None,
    }
}

fn only_assignment(body: &[Stmt]) -> Option<(&Expr, &Expr)> {
    match code(body)[..] {
        [stmt] => assignment(stmt),
        _ => None,
    }
}

fn unconverted(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) | ExprKind::Parentheses(inner) => unconverted(inner),
        _ => expr,
    }
}

/// Whether two expressions are written alike, wherever they stand.
fn alike(left: &Expr, right: &Expr) -> bool {
    fn erase(expr: &mut Expr) {
        (expr.span, expr.spelling) = Default::default();
        expr.operands_mut().into_iter().for_each(erase);
    }
    let (mut left, mut right) = (unconverted(left).clone(), unconverted(right).clone());
    erase(&mut left);
    erase(&mut right);
    left == right
}

fn mentions(expr: &Expr, target: &Expr) -> bool {
    let mut found = false;
    visit::each_expr(expr, &mut |part| found |= alike(part, target));
    found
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

fn update(stmt: &Stmt) -> Option<Atomic> {
    let (target, value) = assignment(stmt)?;
    let value = unconverted(value);
    let (operator, operand, reversed) = match &value.kind {
        ExprKind::Binary(..) => binary_update(target, value)?,
        ExprKind::Intrinsic { intrinsic, arguments } => {
            let operator = match intrinsic {
                Intrinsic::Max => AtomicOperator::Max,
                Intrinsic::Min => AtomicOperator::Min,
                Intrinsic::Iand => AtomicOperator::BitAnd,
                Intrinsic::Ior => AtomicOperator::BitOr,
                Intrinsic::Ieor => AtomicOperator::BitXor,
                _ => return None,
            };
            let mut others = arguments.clone();
            let own =
                arguments.iter().position(|each| each.as_ref().is_some_and(|a| alike(a, target)));
            others.remove(own?);
            let operand = match &others[..] {
                [only] => only.clone()?,
                _ => Expr {
                    kind: ExprKind::Intrinsic { intrinsic: *intrinsic, arguments: others },
                    ..value.clone()
                },
            };
            (operator, operand, false)
        }
        _ => return None,
    };
    let is_plain = value.operands().into_iter().any(|it| alike(it, target));
    (!mentions(&operand, target)).then(|| Atomic {
        is_plain,
        ..plain(target, AtomicOperation::Update { operator, operand, reversed })
    })
}

/// Also regroups `x + a - b` as `x + (a - b)`, which the standard takes to be equal.
fn binary_update(target: &Expr, value: &Expr) -> Option<(AtomicOperator, Expr, bool)> {
    use AtomicOperator::{Add, Divide, Multiply, Subtract};
    let ExprKind::Binary(written, left, right) = &value.kind else { return None };
    let operator = match written {
        BinaryOp::Add => Add,
        BinaryOp::Subtract => Subtract,
        BinaryOp::Multiply => Multiply,
        BinaryOp::Divide => Divide,
        BinaryOp::And => AtomicOperator::And,
        BinaryOp::Or => AtomicOperator::Or,
        BinaryOp::Equivalent => AtomicOperator::Equivalent,
        BinaryOp::NotEquivalent => AtomicOperator::NotEquivalent,
        _ => return None,
    };
    if alike(left, target) {
        return Some((operator, (**right).clone(), false));
    }
    if alike(right, target) {
        return Some((operator, (**left).clone(), matches!(operator, Subtract | Divide)));
    }
    let (inner, operand, false) = binary_update(target, left)? else { return None };
    let joined = match (inner, operator) {
        (Add, Add) | (Subtract, Subtract) => BinaryOp::Add,
        (Add, Subtract) | (Subtract, Add) => BinaryOp::Subtract,
        (inner, outer) if inner == outer && inner != Divide => *written,
        _ => return None,
    };
    let kind = ExprKind::Binary(joined, Box::new(operand), right.clone());
    Some((inner, Expr { kind, ..value.clone() }, false))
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
    let extreme = |operator| {
        let operand = (**other).clone();
        alike(other, desired).then_some(AtomicOperation::Update {
            operator,
            operand,
            reversed: false,
        })
    };
    let operation = match (test, target_first) {
        (BinaryOp::Equal | BinaryOp::Equivalent, _) if same_element(&other.ty, &target.ty) => {
            let expected = convert((**other).clone(), &target.ty);
            AtomicOperation::Exchange { expected, desired: desired.clone() }
        }
        (BinaryOp::Less, true) | (BinaryOp::Greater, false) => extreme(AtomicOperator::Max)?,
        (BinaryOp::Greater, true) | (BinaryOp::Less, false) => extreme(AtomicOperator::Min)?,
        _ => return None,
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
