//! The floating-point totals of loops that no directive shares out.

use rex_ir::{Iterations, Stmt, StmtKind, SymbolId, Type, Work};

use crate::analysis::{Analysis, FirstUses};
use crate::shape;

/// Leaves it to the scheduler in which order the loops of a statement add to their real totals.
pub fn free_sums(stmt: &mut Stmt, analysis: &Analysis) {
    fn in_order(body: &[Stmt], id: SymbolId, analysis: &Analysis) -> bool {
        shape::contains(body, |work| {
            is_sequential(work) && analysis.body(&work.body).of(id).modified()
        })
    }
    fn is_sequential(work: &Work) -> bool {
        work.loops().is_some_and(|it| it.iterations == Iterations::InTurns)
    }
    fn in_parts(body: &mut [Stmt], analysis: &Analysis) {
        for stmt in body {
            stmt.blocks_mut().into_iter().for_each(|block| in_parts(block, analysis));
            free_sums(stmt, analysis);
        }
    }
    match &mut stmt.kind {
        StmtKind::Text(text) => in_parts(&mut text.parts, analysis),
        StmtKind::Work(work) if is_sequential(work) => {
            let depth = work.loops().map_or(0, |it| it.depth);
            shape::each_nested_loop(&mut work.body, depth, &mut |it| it.promise.unordered.clear());
        }
        StmtKind::Loop(nest) => {
            let (uses, first) = (analysis.body(&nest.body), FirstUses::new(&nest.body, analysis));
            let is_sum = |id: &SymbolId| {
                matches!(analysis.unit[*id].ty, Type::Real { .. } | Type::Complex { .. })
                    && uses.of(*id).modified()
                    && !first.starts_afresh(*id)
                    && !in_order(&nest.body, *id, analysis)
            };
            let sums = Vec::from_iter(uses.variables.keys().copied().filter(is_sum));
            nest.promise.unordered.extend(sums);
        }
        _ => {}
    }
}
