//! Makes one nest of independent loops that hold nothing but each other.

use rex_ir::{CopyKind, ListedCopy, Stmt, StmtKind, Work, WorkKind};

use super::work::{independent, is_independent};
use crate::analysis::{Analysis, has_safe_bounds};
use crate::shape;

/// In a region that `is_sized`, the innermost loop that asks for threads keeps them to itself.
pub fn join(body: &mut [Stmt], is_sized: bool, analysis: &Analysis) {
    for stmt in body {
        if let StmtKind::Work(work) = &mut stmt.kind {
            while let Some(inner) = joining(work, is_sized, analysis).cloned() {
                absorb(work, inner);
            }
        }
        stmt.blocks_mut().into_iter().for_each(|block| join(block, is_sized, analysis));
    }
}

fn joining<'w>(outer: &'w Work, is_sized: bool, analysis: &Analysis) -> Option<&'w Work> {
    let body = shape::associated_loops(outer).1;
    let inner = shape::as_work(shape::sole(body, &mut Vec::new())?)?;
    let (own, nest) = (independent(outer)?, independent(inner)?);
    let has_deeper = shape::contains(&inner.body, is_independent);
    let is_for_threads = is_sized && !own.over_threads && !nest.over_teams && !has_deeper;
    let changed = analysis.body(&outer.body);
    let counters = Vec::from_iter(shape::associated_loops(outer).0.iter().map(|it| it.variable));
    // A nest evaluates all its bounds first, even if an outer loop has no pass.
    let is_box = shape::associated_loops(inner).0.into_iter().all(|control| {
        let read = analysis.exprs([&control.first, &control.limit, &control.step]);
        let is_fixed = |id| {
            let usage = changed.of(id);
            !(counters.contains(&id) || outer.sharing.has_copy(id) || usage.modified())
        };
        has_safe_bounds(control, analysis.unit) && read.variables.into_keys().all(is_fixed)
    });
    let is_kept = |copy: &ListedCopy| {
        let mut same = outer.sharing.copies.iter().filter(|it| it.item.root() == copy.item.root());
        match copy.kind {
            CopyKind::Reduction { .. } => {
                same.any(|it| it.kind == copy.kind && it.item.root() == copy.item.as_variable())
            }
            _ => same.all(|it| matches!(it.kind, CopyKind::Private | CopyKind::First)),
        }
    };
    // The iterations of the inner loop may share an array that the outer one has a copy of.
    let is_each_ones = |copy: &ListedCopy| {
        let is_listed = copy.item.root().is_some_and(|id| inner.sharing.has_copy(id));
        copy.item.ty.is_scalar() || is_listed
    };
    let may_join = is_box
        && !is_for_threads
        && own.depth + nest.depth <= rex_ir::plan::AXES.len()
        && inner.sharing.copies.iter().all(is_kept)
        && outer.sharing.copies.iter().all(is_each_ones);
    may_join.then_some(inner)
}

fn absorb(outer: &mut Work, inner: Work) {
    let (WorkKind::Loops(own), Some(nest)) = (&mut outer.kind, inner.loops()) else { return };
    let mut left = own.depth;
    own.depth += nest.depth;
    // A loop with no level may have any.
    let is_open = |teams: bool, threads: bool| !teams && !threads;
    if nest.over_teams || !is_open(own.over_teams, own.over_threads) {
        own.over_threads |= nest.over_threads || is_open(nest.over_teams, nest.over_threads);
        own.over_teams |= nest.over_teams;
    }
    let is_new = |it: &ListedCopy| it.item.root().is_some_and(|id| !outer.sharing.has_copy(id));
    let new = Vec::from_iter(inner.sharing.copies.into_iter().filter(is_new));
    outer.sharing.copies.extend(new);
    let (depth, mut body) = (left, Some(inner.body));
    shape::each_nested_loop(&mut outer.body, depth, &mut |nest| {
        left -= 1;
        if let Some(stmt) = shape::sole_mut(&mut nest.body).filter(|_| left == 0) {
            stmt.kind = StmtKind::Block(body.take().unwrap_or_default());
        }
    });
}
