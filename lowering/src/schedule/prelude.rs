//! The few statements before an inner loop, which each of its iterations can as well run itself.

use rex_ir::{Stmt, StmtKind, SymbolId};

use super::Chain;
use crate::analysis::dependence::{LoopId, Question, Touch, Trace};
use crate::shape;

/// More would be work that is worth doing once.
const MOST_TOUCHES: usize = 48;

/// The last statement of a body, inside any plain blocks, and all that comes before it.
pub fn split(body: &[Stmt]) -> Option<(Vec<&Stmt>, &Stmt)> {
    let at = body.iter().rposition(|stmt| !shape::is_remark(stmt))?;
    let mut prelude = Vec::from_iter(&body[..at]);
    match &body[at].kind {
        // Its names would no longer be in a scope of their own.
        StmtKind::Block(inner) if prelude.iter().all(|stmt| shape::is_remark(stmt)) => {
            let (more, last) = split(inner)?;
            prelude.extend(more);
            Some((prelude, last))
        }
        StmtKind::Block(inner) => Some((prelude, shape::sole(inner, &mut Vec::new())?)),
        _ => Some((prelude, &body[at])),
    }
}

/// Whether a prelude in the loop `outer` can move into the chain that follows it. `is_private` says
/// which variables each pass of `outer` has for itself.
pub fn may_sink(
    prelude: &[&Stmt],
    chain: &Chain,
    outer: LoopId,
    is_private: impl Fn(&Touch) -> bool,
    trace: &Trace,
) -> bool {
    let code =
        Vec::from_iter(prelude.iter().filter(|it| !shape::is_remark(it)).map(|it| (*it).clone()));
    if code.is_empty() {
        return true;
    }
    let (uses, unit) = (trace.analysis().body(&code), trace.unit());
    let touches = Vec::from_iter(prelude.iter().flat_map(|it| &trace.touches[trace.times(it)]));
    let (start, inner) = (trace.loops[outer].touches.start, &trace.loops[chain.outermost()]);
    let later = &trace.touches[inner.touches.clone()];
    let question = Question { during: outer + 1..trace.nest(outer).end, same_pass: None };
    let is_repeatable = |touch: &&Touch| match touch.writes {
        true => is_private(touch) && trace.is_scalar(touch),
        false if touch.is_set_since(start) => true,
        false => touches.iter().copied().chain(later).filter(|it| it.writes).all(|write| {
            trace.keeps_apart([write, touch], &question).is_some_and(|checks| checks.is_empty())
        }),
    };
    // The chain's own names would come between its statements and theirs.
    let copies = chain.copies(trace);
    let own = copies
        .iter()
        .filter_map(|it| it.item.root())
        .chain(chain.loops.iter().map(|it| it.1.variable));
    let own = Vec::from_iter(own.map(|id| &unit[id].name));
    let is_hidden = |id: SymbolId| own.contains(&&unit[id].name);
    let mut named = uses.variables.keys().copied().chain(code.iter().filter_map(shape::declared));
    touches.len() <= MOST_TOUCHES
        && touches.iter().all(|touch| touch.inside == Some(outer))
        && touches.iter().all(is_repeatable)
        && !(uses.has_effects || uses.may_stop || uses.allocates)
        && !code.iter().any(shape::has_open_jump)
        && !rex_ir::visit::any_stmt(&code, &|it| shape::as_work(it).is_some())
        && !code.iter().filter_map(shape::declared).any(|id| !unit[id].ty.is_scalar())
        && !named.any(is_hidden)
        && trace.obstacles(outer).next().is_none()
}
