//! Spells a choice among parallel loops as branches, which the host can take.

use rex_ir::{BinaryOp, Case, Expr, ExprKind, Stmt, StmtKind, Type, Work};

use crate::arrays::any_part;
use crate::shape;

pub fn as_branches(body: &mut [Stmt]) {
    for stmt in body {
        if shape::as_work(stmt).is_some_and(|work| work.loops().is_some()) {
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|block| as_branches(block));
        let has_work = shape::contains(std::slice::from_ref(stmt), Work::binds_to_team);
        let StmtKind::Select { selector, cases } = &mut stmt.kind else { continue };
        let calls = any_part(selector, |it| matches!(it.kind, ExprKind::Call { .. }));
        if !has_work || calls || !matches!(selector.ty, Type::Integer { .. }) {
            continue;
        }
        let (default, others): (Vec<_>, Vec<_>) =
            std::mem::take(cases).into_iter().partition(|case| case.ranges.is_empty());
        let last = default.into_iter().flat_map(|case| case.body).collect();
        let branch = |otherwise, case: Case| {
            let Some(condition) = condition(selector, &case) else { return otherwise };
            vec![Stmt::new(StmtKind::If { condition, then: case.body, otherwise }, stmt.span)]
        };
        stmt.kind = StmtKind::Block(others.into_iter().rfold(last, branch));
    }
}

fn condition(selector: &Expr, case: &Case) -> Option<Expr> {
    let logical = |operator, left, right| {
        let kind = ExprKind::Binary(operator, Box::new(left), Box::new(right));
        Expr::new(kind, Type::Logical { bytes: 4 }, selector.span)
    };
    let range = |(low, high): &(Option<Expr>, Option<Expr>)| {
        let ends = [(BinaryOp::GreaterEqual, low), (BinaryOp::LessEqual, high)].into_iter();
        let tests =
            ends.filter_map(|(test, end)| Some(logical(test, selector.clone(), end.clone()?)));
        tests.reduce(|one, other| logical(BinaryOp::And, one, other))
    };
    case.ranges.iter().filter_map(range).reduce(|one, other| logical(BinaryOp::Or, one, other))
}
