//! What may be evaluated where the program might not have.

use rex_ir::{BinaryOp, Expr, ExprKind, Indirection, Intrinsic, LoopControl, Type, Unit};

pub fn has_safe_bounds(control: &LoopControl, unit: &Unit) -> bool {
    [&control.first, &control.limit, &control.step].into_iter().all(|it| cannot_fail(it, unit))
}

/// Whether an expression has some value, whatever its variables hold.
fn cannot_fail(expr: &Expr, unit: &Unit) -> bool {
    let exists = |expr: &Expr| match &expr.kind {
        ExprKind::Variable(id) => !unit[*id].attributes.optional,
        _ => false,
    };
    let is_safe = match &expr.kind {
        ExprKind::Variable(id) => exists(expr) && unit[*id].indirection == Indirection::Direct,
        ExprKind::Intrinsic {
            intrinsic: Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound,
            ..
        } => {
            let operands = expr.operands();
            let is_named = |it: &Expr| match &it.kind {
                ExprKind::Member { base, .. } => cannot_fail(base, unit),
                _ => exists(it),
            };
            return operands.split_first().is_some_and(|(array, rest)| {
                is_named(array) && rest.iter().all(|it| it.as_integer().is_some())
            });
        }
        ExprKind::Member { base, field } => {
            unit.field(base, *field).is_some_and(|it| it.indirection == Indirection::Direct)
        }
        ExprKind::Index { base, .. } => {
            !matches!(base.ty, Type::Pointer(_))
                && expr.operands()[1..].iter().all(|it| it.as_integer().is_some())
        }
        ExprKind::Binary(BinaryOp::Divide, _, divisor) => divisor.as_integer() > Some(0),
        ExprKind::Text(fragment) => {
            let value = fragment.model.as_ref().and_then(|model| model.value.as_ref());
            return value.is_some_and(|value| cannot_fail(value, unit));
        }
        ExprKind::Integer(_)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Parentheses(_)
        | ExprKind::Convert(_)
        | ExprKind::Intrinsic { intrinsic: Intrinsic::Min | Intrinsic::Max, .. } => true,
        _ => false,
    };
    is_safe && expr.operands().into_iter().all(|operand| cannot_fail(operand, unit))
}
