//! Finds a total by the form of its statements, where the trace does not follow all of the code.

use rex_ir::directives::Operator;
use rex_ir::{AtomicOperation, CopyKind, Stmt, StmtKind, SymbolId, Type};

use super::Analysis;
use super::dependence::{atomic_update, combining};

/// The operator by which some code updates a scalar, if it does nothing else with it.
pub fn only_updated(id: SymbolId, body: &[Stmt], analysis: &Analysis) -> Option<Operator> {
    let mut found = Vec::new();
    collect(id, body, analysis, &mut found)?;
    found.dedup();
    found.pop().filter(|_| found.is_empty())
}

fn collect(
    id: SymbolId,
    body: &[Stmt],
    analysis: &Analysis,
    found: &mut Vec<Operator>,
) -> Option<()> {
    for stmt in body {
        if let Some(update) =
            rex_ir::update::of(stmt).filter(|it| it.target.as_variable() == Some(id))
        {
            let AtomicOperation::Update { operator, operand, reversed } = update.operation else {
                return None;
            };
            // Each step of an integer's sum of reals drops a fraction.
            let is_integer = |ty: &Type| matches!(ty, Type::Integer { .. });
            let truncates = is_integer(&update.target.ty) && !is_integer(&operand.ty);
            found.push(atomic_update(operator, reversed).filter(|_| !truncates)?);
            continue;
        }
        match &stmt.kind {
            StmtKind::Text(text) => {
                for (at, _) in text.uses.iter().enumerate().filter(|it| it.1.symbol == id) {
                    let (_, operator) = text.updates.iter().find(|it| it.0 == at)?;
                    found.push(atomic_update(*operator, false)?);
                }
            }
            StmtKind::Work(work) if work.sharing.has_copy(id) => {
                for copy in work.sharing.copies_of(id) {
                    match &copy.kind {
                        CopyKind::Reduction { operator, .. } => found.push(combining(operator)),
                        kind => (*kind == CopyKind::Private).then_some(())?,
                    }
                }
                continue;
            }
            StmtKind::Loop(nest) if nest.control.variable == id => return None,
            _ => (!analysis.exprs(stmt.exprs()).mentions(id)).then_some(())?,
        }
        stmt.blocks().into_iter().try_for_each(|block| collect(id, block, analysis, found))?;
    }
    Some(())
}
