//! Makes a construct's nest what `collapse` would, with its loops in the best order.

use rex_ir::plan::AXES;
use rex_ir::{CopyKind, Iterations, ListedCopy, LoopControl, Stmt, Work, WorkKind};

use super::chain::{self, Chain};
use super::{Grounds, cost, prelude};
use crate::analysis::dependence::{Cause, LoopId, Touch, Trace};
use crate::shape;

/// The loops of a construct that may be dealt out in any way, and with which others can join.
pub fn free_loops<'a>(work: &'a Work, trace: &Trace) -> Option<Vec<(LoopId, &'a LoopControl)>> {
    let (asked, loops) = (work.loops()?, trace.loops_of(work)?);
    let outermost = loops.first()?.0;
    let is_plain = |copy: &ListedCopy| match copy.kind {
        CopyKind::Reduction { scan, .. } => !scan,
        CopyKind::Linear(_) => false,
        CopyKind::Private | CopyKind::First | CopyKind::Last { .. } => true,
    };
    let may_tell = |cause: &Cause| matches!(cause, Cause::Team | Cause::Synchronisation);
    let is_free = asked.iterations == Iterations::Independent
        && asked.team_chunk.is_none()
        && asked.thread_chunk.is_none()
        && work.sharing.copies.iter().all(is_plain)
        && !trace.obstacles(outermost).any(|it| may_tell(&it.cause));
    is_free.then(|| loops.into_iter().map(|(id, nest)| (id, &nest.control)).collect())
}

/// `None` if it is best as it is. One thread may have to run the iterations in order, unless
/// `may_reorder`.
pub fn arrange(work: &Work, may_reorder: bool, grounds: Grounds) -> Option<Work> {
    let trace = grounds.trace;
    let own = free_loops(work, trace)?;
    let during = trace.nest(own[0].0);
    let is_rectangular = own.iter().skip(1).all(|it| trace.has_fixed_bounds(it.0, &during));
    let (_, body, remarks) = shape::associated_loops(work);
    let (prelude, next) = prelude::split(body).unzip();
    let prelude = prelude.unwrap_or_default();
    let inner = next.and_then(|stmt| Chain::of(stmt, trace)).filter(|chain| {
        is_rectangular
            && may_join(work, &own, chain, grounds)
            && may_sink(&prelude, chain, &own, grounds)
    });

    let mut loops = own.clone();
    loops.extend(inner.iter().flat_map(|chain| &chain.loops));
    // Variables from outside the loops have their last values from the last iteration in any order.
    if may_reorder && is_rectangular && trace.obstacles(own[0].0).next().is_none() {
        cost::sort(&mut loops, trace);
    }
    if loops.iter().map(|it| it.0).eq(own.iter().map(|it| it.0)) {
        return None;
    }

    let mut arranged = Work { body: Vec::new(), ..work.clone() };
    if let WorkKind::Loops(nest) = &mut arranged.kind {
        nest.depth = loops.len();
    }
    let mut innermost = body.to_vec();
    if let Some(chain) = &inner {
        let is_new =
            |copy: &ListedCopy| copy.item.root().is_some_and(|it| !work.sharing.has_copy(it));
        arranged.sharing.copies.extend(chain.copies(trace).into_iter().filter(is_new));
        innermost = chain.iteration(&prelude);
    }
    arranged.body = remarks;
    arranged.body.extend(chain::nested(loops.iter().map(|it| it.1), innermost, work.span));
    Some(arranged)
}

/// A kernel that is coalesced already gains nothing by repeating statements.
fn may_sink(
    prelude: &[&Stmt],
    chain: &Chain,
    own: &[(LoopId, &LoopControl)],
    grounds: Grounds,
) -> bool {
    let (trace, Some(&(outer, _))) = (grounds.trace, own.last()) else { return false };
    let is_private = |touch: &Touch| {
        let variable = &trace.variables[touch.storage.variable];
        let is_own = !variable.is_local && (grounds.is_own)(variable.symbol);
        variable.reduced.is_none() && (is_own || trace.is_made_in(touch.storage.variable, outer))
    };
    prelude.iter().all(|stmt| shape::is_remark(stmt))
        || (own.iter().all(|it| !cost::is_coalesced(trace, it.0))
            && prelude::may_sink(prelude, chain, outer, is_private, trace))
}

/// Whether the chain that ends a construct's body can be a part of its nest, and should.
fn may_join(work: &Work, own: &[(LoopId, &LoopControl)], chain: &Chain, grounds: Grounds) -> bool {
    let (trace, during) = (grounds.trace, grounds.trace.nest(own[0].0));
    let listed =
        |copy: &ListedCopy| copy.item.root().into_iter().flat_map(|it| work.sharing.copies_of(it));
    let is_kept = |copy: &ListedCopy| match copy.kind {
        CopyKind::Private => {
            listed(copy).all(|it| matches!(it.kind, CopyKind::Private | CopyKind::First))
        }
        CopyKind::Reduction { .. } => listed(copy).any(|it| it.kind == copy.kind),
        _ => listed(copy).next().is_none(),
    };
    let is_outside = |(&variable, kind): (&usize, &CopyKind)| {
        !kind.is_last() || !trace.variables[variable].is_local
    };
    let best = |ids: &mut dyn Iterator<Item = LoopId>| {
        let each = |id| Some(cost::along(trace, id)).map(|it| it.sectors / it.accesses);
        ids.filter_map(each).fold(f64::INFINITY, f64::min)
    };
    let is_worth = own.len() + chain.loops.len() <= AXES.len()
        || best(&mut chain.ids()) < 0.8 * best(&mut own.iter().map(|it| it.0));
    is_worth
        && chain.checks.is_empty()
        && chain.ids().all(|id| trace.has_fixed_bounds(id, &during))
        && own.iter().chain(&chain.loops).all(|it| (grounds.can_count)(it.1))
        && chain.copies(trace).iter().all(is_kept)
        && chain.copies.iter().all(is_outside)
        // A nest with an empty inner loop has no last iteration.
        && !work.sharing.copies.iter().any(|copy| copy.kind.is_last())
}
