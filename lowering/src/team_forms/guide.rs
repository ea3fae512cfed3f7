//! The loops that a team call shares out, in its caller's terms. They guide the size of a block.

use rex_ir::{
    BinaryOp, Bound, Dimension, Expr, ExprKind, Intrinsic, LoopControl, Storage, Subscript,
    SymbolId, Type, Work, visit,
};

use crate::analysis::Analysis;
use crate::shape;

/// Gives the actual argument that a dummy stands for throughout the call.
type Actual<'a> = &'a dyn Fn(SymbolId) -> Option<Expr>;

/// Each nest of the procedure, and of those that it calls. `None` if the team has other work too,
/// or if a bound is more than arithmetic on arguments.
pub fn loops_of_call(call: &Work, analysis: &Analysis) -> Option<Vec<Vec<LoopControl>>> {
    let unit = analysis.unit;
    let ExprKind::Call { procedure, arguments } = &call.body.first()?.exprs().pop()?.kind else {
        return None;
    };
    let (callee, uses) = (&unit[*procedure], analysis.procedure(*procedure));
    let (mut nests, mut is_known) = (Vec::new(), !callee.body.is_empty());
    visit::each_stmt(&callee.body, &mut |stmt| match shape::as_work(stmt) {
        Some(work) if super::is_call(work) => match loops_of_call(work, analysis) {
            Some(more) => nests.extend(more),
            None => is_known = false,
        },
        Some(work) if work.is_over_threads() && !work.is_over_teams() => {
            nests.push(shape::associated_loops(work).0.into_iter().cloned().collect());
        }
        work => is_known &= !work.is_some_and(Work::is_divided),
    });
    let actual = |id| {
        let position = callee.arguments.iter().position(|it| *it == id)?;
        arguments
            .get(position)?
            .clone()
            .filter(|_| unit[id].ty.rank() > 0 || !uses.of(id).modified())
    };
    for bound in
        nests.iter_mut().flatten().flat_map(|it| [&mut it.first, &mut it.limit, &mut it.step])
    {
        substitute(bound, &actual, analysis)?;
    }
    is_known.then_some(nests)
}

fn substitute(expr: &mut Expr, actual: Actual, analysis: &Analysis) -> Option<()> {
    // That was for the procedure's own scope.
    expr.spelling = None;
    match &expr.kind {
        ExprKind::Variable(id) => match &analysis.unit[*id].storage {
            Storage::Constant(value) => {
                *expr = Expr::integer(value.as_integer()?, expr.ty.clone(), expr.span)
            }
            _ => *expr = actual(*id).filter(|it| it.ty == expr.ty)?,
        },
        ExprKind::Intrinsic { intrinsic: Intrinsic::Size, .. } => {
            *expr = extent(expr, actual, analysis)?;
        }
        ExprKind::Integer(_)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Parentheses(_)
        | ExprKind::Convert(_)
        | ExprKind::Intrinsic { intrinsic: Intrinsic::Min | Intrinsic::Max, .. } => {
            return expr
                .operands_mut()
                .into_iter()
                .try_for_each(|it| substitute(it, actual, analysis));
        }
        _ => return None,
    }
    Some(())
}

/// For `size` of a whole array along one dimension.
fn extent(size: &Expr, actual: Actual, analysis: &Analysis) -> Option<Expr> {
    let operands = size.operands();
    let array = operands.first()?.as_variable()?;
    let dimensions = &analysis.unit[array].ty.as_array()?.dimensions;
    let asked =
        operands.get(1).map_or((dimensions.len() == 1).then_some(1), |it| it.as_integer())?;
    let at = usize::try_from(asked - 1).ok()?;
    let new = |kind| Expr::new(kind, size.ty.clone(), size.span);
    let Dimension { lower, upper } = dimensions.get(at)?;
    if let Bound::OnEntry(upper) = upper {
        // It is only a guide, so a lower bound that is no constant may be left out.
        let before = Expr::integer(
            i128::from(lower.constant().unwrap_or(1)) - 1,
            size.ty.clone(),
            size.span,
        );
        let mut upper = (**upper).clone();
        substitute(&mut upper, actual, analysis)?;
        let upper = new(ExprKind::Convert(Box::new(upper)));
        return Some(new(ExprKind::Binary(BinaryOp::Subtract, Box::new(upper), Box::new(before))));
    }
    // The dummy takes its shape from an array, or from leading dimensions of one.
    let mut whole = actual(array)?;
    if let ExprKind::Index { base, subscripts } = whole.kind {
        let is_all = |it: &Subscript| {
            matches!(it, Subscript::Triplet { lower: None, upper: None, stride: None })
        };
        whole = subscripts.get(..=at)?.iter().all(is_all).then_some(*base)?;
    }
    let arguments = vec![Some(whole), Some(Expr::integer(asked, Type::INT, size.span))];
    Some(new(ExprKind::Intrinsic { intrinsic: Intrinsic::Size, arguments }))
}
