//! Statements that add to a total, or do the like with another operator.

use rex_ir::directives::Operator;
use rex_ir::{AtomicOperator, BinaryOp, Expr, ExprKind, Intrinsic, Stmt, StmtKind, Type};

use crate::arrays::{any_part, same};

/// Where a statement reads and writes its total, if it is such an update.
pub fn totals(stmt: &Stmt) -> Vec<(*const Expr, Operator)> {
    let found = match &stmt.kind {
        StmtKind::Assign { target, value } => {
            operator(value).and_then(|it| Some((operand(value, target, &it)?, target, it)))
        }
        StmtKind::If { condition, then, otherwise } if otherwise.is_empty() => {
            extreme(condition, then)
        }
        _ => None,
    };
    let places = |(read, written, operator): (&Expr, &Expr, Operator)| {
        [(std::ptr::from_ref(read), operator.clone()), (std::ptr::from_ref(written), operator)]
    };
    found.into_iter().flat_map(places).collect()
}

/// The operator by which the copies of a reduction are combined.
pub fn combining(operator: &Operator) -> Operator {
    if *operator == Operator::Subtract { Operator::Add } else { operator.clone() }
}

/// `None` if the order of such updates matters.
pub fn atomic(operator: AtomicOperator, reversed: bool) -> Option<Operator> {
    Some(match operator {
        AtomicOperator::Add => Operator::Add,
        AtomicOperator::Subtract if !reversed => Operator::Add,
        AtomicOperator::Multiply => Operator::Multiply,
        AtomicOperator::BitAnd => Operator::BitAnd,
        AtomicOperator::BitOr => Operator::BitOr,
        AtomicOperator::BitXor => Operator::BitXor,
        AtomicOperator::And => Operator::And,
        AtomicOperator::Or => Operator::Or,
        AtomicOperator::Min => Operator::Min,
        AtomicOperator::Max => Operator::Max,
        _ => return None,
    })
}

fn operator(value: &Expr) -> Option<Operator> {
    Some(match &value.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..) => Operator::Add,
        ExprKind::Binary(BinaryOp::Multiply, ..) => Operator::Multiply,
        ExprKind::Binary(BinaryOp::And, ..) => Operator::And,
        ExprKind::Binary(BinaryOp::Or, ..) => Operator::Or,
        ExprKind::Binary(BinaryOp::Equivalent, ..) => Operator::Equivalent,
        ExprKind::Binary(BinaryOp::NotEquivalent, ..) => Operator::NotEquivalent,
        ExprKind::Intrinsic { intrinsic: Intrinsic::Max, .. } => Operator::Max,
        ExprKind::Intrinsic { intrinsic: Intrinsic::Min, .. } => Operator::Min,
        ExprKind::Intrinsic { intrinsic: Intrinsic::Iand, .. } => Operator::BitAnd,
        ExprKind::Intrinsic { intrinsic: Intrinsic::Ior, .. } => Operator::BitOr,
        ExprKind::Intrinsic { intrinsic: Intrinsic::Ieor, .. } => Operator::BitXor,
        _ => return None,
    })
}

fn has_call(expr: &Expr) -> bool {
    any_part(expr, |part| matches!(part.kind, ExprKind::Call { .. } | ExprKind::Text(_)))
}

/// The total, among the operands of a chain of one operator.
fn operand<'e>(value: &'e Expr, total: &Expr, chain: &Operator) -> Option<&'e Expr> {
    if value.root().is_some() {
        return (value.root() == total.root() && same(value, total) && !has_call(total))
            .then_some(value);
    }
    // The total may decide whether the other operand is evaluated. One that is a number would
    // become 0 or 1 even with no update.
    let is_lazy = matches!(chain, Operator::And | Operator::Or)
        && (has_call(value) || !matches!(total.ty, Type::Logical { .. }));
    if operator(value).as_ref() != Some(chain) || value.ty != total.ty || is_lazy {
        return None;
    }
    let added =
        if matches!(value.kind, ExprKind::Binary(BinaryOp::Subtract, ..)) { 1 } else { usize::MAX };
    value.operands().into_iter().take(added).find_map(|it| operand(it, total, chain))
}

/// `if (value > total) total = value`, and its like.
fn extreme<'e>(condition: &'e Expr, then: &'e [Stmt]) -> Option<(&'e Expr, &'e Expr, Operator)> {
    let StmtKind::Assign { target, value } = &crate::shape::sole(then, &mut Vec::new())?.kind
    else {
        return None;
    };
    let (greater, less) = match &condition.kind {
        ExprKind::Binary(BinaryOp::Greater | BinaryOp::GreaterEqual, a, b) => (a, b),
        ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, a, b) => (b, a),
        _ => return None,
    };
    let forms = [(greater, less, Operator::Max), (less, greater, Operator::Min)];
    let (_, total, operator) =
        forms.into_iter().find(|(new, total, _)| same(new, value) && same(total, target))?;
    (!has_call(condition)).then_some((total, target, operator))
}
