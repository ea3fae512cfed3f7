//! The arguments of a call that every thread of a block makes.

use rex_ir::{
    Expr, ExprKind, Indirection, Intent, Intrinsic, IntrinsicClass, ProcedureId, Storage, Type,
    Unit,
};

/// The arguments in a form that gives all threads the same data, and has its effects once.
pub fn for_team(
    callee: ProcedureId,
    arguments: &[Option<Expr>],
    unit: &Unit,
) -> Option<Vec<Option<Expr>>> {
    let mut arguments = arguments.to_vec();
    for (dummy, actual) in unit[callee].arguments.iter().zip(&mut arguments) {
        let (dummy, Some(actual)) = (&unit[*dummy], actual) else { continue };
        // Each thread would get a view of its own of the component, and store it back.
        let is_view = dummy.indirection == Indirection::Pointer
            || (dummy.indirection == Indirection::Allocatable && dummy.attributes.reallocated);
        let is_repointed = is_view
            && dummy.storage != Storage::Argument(Intent::In)
            && matches!(actual.kind, ExprKind::Member { .. });
        if is_repointed {
            return None;
        }
        evaluate_once(actual, unit)?;
    }
    Some(arguments)
}

fn evaluate_once(expr: &mut Expr, unit: &Unit) -> Option<()> {
    let is_value = match &expr.kind {
        ExprKind::Call { procedure, .. } => {
            unit[*procedure].result.is_some_and(|it| unit.is_plain_scalar(it))
        }
        ExprKind::Api { .. } => true,
        _ => return expr.operands_mut().into_iter().try_for_each(|it| evaluate_once(it, unit)),
    };
    let (ty, span) = (expr.ty.clone(), expr.span);
    *expr = Expr::new(ExprKind::TeamWide(Box::new(expr.clone())), ty, span);
    is_value.then_some(())
}

/// The operands that are evaluated whenever the expression is. Programs count on a guard such as
/// `present(x) .and. f(x)`, although the standard gives them none.
pub fn sure_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    use rex_ir::BinaryOp::{And, Or};
    let count = match &expr.kind {
        _ if expr.ty.rank() > 0 || matches!(expr.ty, Type::Character { .. }) => 0,
        ExprKind::Binary(And | Or, ..) => 1,
        ExprKind::Intrinsic { intrinsic, .. }
            if *intrinsic == Intrinsic::Merge || intrinsic.class() != IntrinsicClass::Elemental =>
        {
            0
        }
        _ => usize::MAX,
    };
    expr.operands_mut().into_iter().take(count).collect()
}
