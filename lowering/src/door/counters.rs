//! Lets a loop declare its variable, when nothing else uses it.

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, ClauseKind};
use rex_ir::{ExprKind, LoopControl, Stmt, StmtKind, SymbolId, visit};

use super::forms;
use crate::shape;

/// `is_seen` says whether other code may read the value that a loop leaves in its variable.
pub fn localize(body: &mut [Stmt], is_seen: &impl Fn(&LoopControl) -> bool) {
    for stmt in body {
        if let StmtKind::Loop(nest) = &mut stmt.kind {
            nest.control.declares |= !is_seen(&nest.control);
        }
        stmt.blocks_mut().into_iter().for_each(|block| localize(block, is_seen));
    }
}

/// The variables of the loops that directives govern.
pub fn of_directives(body: &[Stmt]) -> BTreeSet<SymbolId> {
    let mut found = BTreeSet::new();
    visit::each_stmt(body, &mut |stmt| {
        let Some(construct) = forms::as_construct(stmt) else { return };
        let loops = shape::nested_loops(&construct.body, forms::collapse(&construct.directive)).0;
        found.extend(loops.iter().map(|it| it.variable));
    });
    found
}

/// The variables that are mentioned outside every loop that counts with them.
pub fn used_outside_their_loops(body: &[Stmt]) -> BTreeSet<SymbolId> {
    let mut found = BTreeSet::new();
    uses_outside_own_loops(body, &mut Vec::new(), &mut found);
    found
}

fn uses_outside_own_loops(
    body: &[Stmt],
    counting: &mut Vec<SymbolId>,
    found: &mut BTreeSet<SymbolId>,
) {
    for stmt in body {
        let mut exprs = stmt.exprs();
        let mut mentioned = Vec::new();
        match &stmt.kind {
            StmtKind::Text(fragment) => {
                mentioned.extend(fragment.uses.iter().map(|each| each.symbol))
            }
            StmtKind::Construct(construct) => {
                let clauses = construct.directive.clauses.iter();
                let clauses = clauses.filter(|clause| {
                    !matches!(clause.kind, ClauseKind::Private | ClauseKind::Shared)
                });
                exprs.extend(clauses.flat_map(|clause| clause.arguments.iter()).filter_map(
                    |argument| match argument {
                        Argument::Expr(expr) | Argument::Item(expr) => Some(expr),
                        _ => None,
                    },
                ));
            }
            _ => {}
        }
        for expr in exprs {
            visit::each_expr(expr, &mut |expr| match &expr.kind {
                ExprKind::Variable(symbol) => mentioned.push(*symbol),
                ExprKind::Text(fragment) => {
                    mentioned.extend(fragment.uses.iter().map(|each| each.symbol))
                }
                _ => {}
            });
        }
        found.extend(mentioned.into_iter().filter(|symbol| !counting.contains(symbol)));
        let depth = counting.len();
        if let StmtKind::Loop(nest) = &stmt.kind {
            counting.push(nest.control.variable);
        }
        stmt.blocks().into_iter().for_each(|block| uses_outside_own_loops(block, counting, found));
        counting.truncate(depth);
    }
}
