//! Whether a region is one kernel of many gangs.

use rex_ir::{Access, ListedCopy, Stmt, StmtKind, SymbolId, Work};

use super::work::{Owner, calls_gang_routine, independent};
use crate::analysis::{Analysis, Usage};
use crate::shape;

/// Whether a region may have a loop for its gangs, or code by which it can count them.
pub fn can_tell_gangs(region: &Work, analysis: &Analysis) -> bool {
    let uses = analysis.body(&region.body);
    let is_for_gangs =
        |it: &Work| independent(it).is_some_and(|it| it.over_teams || !it.over_threads);
    shape::contains(&region.body, is_for_gangs)
        || calls_gang_routine(&uses, analysis.unit)
        || uses.communicates
        || uses.has_effects
        || region.sharing.copies.iter().any(|it| it.kind.is_reduction())
}

pub fn is_one_loop(region: &Work) -> bool {
    only_work(&region.body).is_some_and(|it| it.loops().is_some())
}

fn only_work(body: &[Stmt]) -> Option<&Work> {
    shape::sole(body, &mut Vec::new()).and_then(shape::as_work)
}

/// Whether all that a region does is shared out over teams, so that it needs no stages.
pub fn spans_teams(
    region: &Work,
    owner: Owner,
    is_own: &dyn Fn(SymbolId) -> bool,
    analysis: &Analysis,
) -> bool {
    if only_work(&region.body).is_some_and(Work::is_over_teams) {
        return true;
    }
    let mut body = &region.body[..];
    while let Some(StmtKind::Block(inner)) =
        shape::code(body).pop().filter(|_| shape::code(body).len() == 1).map(|it| &it.kind)
    {
        body = inner;
    }
    let mut code = shape::code(body);
    let Some(last) = code.pop().filter(|_| owner == Owner::Parallel) else { return false };
    let (uses, before) = (analysis.body(body), Vec::from_iter(code.into_iter().cloned()));
    let is_call = match &last.kind {
        StmtKind::Text(text) => text.calls.len() == 1 && text.parts.len() <= 1,
        kind => matches!(kind, StmtKind::Evaluate(_)),
    };
    let is_shared_out = match shape::as_work(last) {
        // Such a region cannot be cut.
        Some(work) => work.is_over_teams() && (uses.calls_unknown || uses.observes_geometry()),
        None => is_call && !uses.has_effects && calls_gang_routine(&uses, analysis.unit),
    };
    let first = analysis.body(&before);
    let is_harmless = |(&id, usage): (&SymbolId, &Usage)| {
        usage.pointee <= Access::Read
            && (!usage.modified() || is_own(id) || region.sharing.has_copy(id))
    };
    is_shared_out
        && first.calls.is_empty()
        && !(first.has_effects || first.communicates || first.binds_to_team)
        && !shape::contains(&before, |it| it.loops().is_some())
        && first.variables.iter().all(is_harmless)
        && (before.is_empty() || !region.sharing.copies.iter().any(|it| it.kind.is_reduction()))
}

/// The reductions of a region's one loop are the league's, which ends them without atomics.
pub fn lift_reductions(region: &mut Work) {
    let Some(only) = only_work(&region.body).filter(|it| it.is_over_teams()) else { return };
    let is_lifted = |copy: &&ListedCopy| {
        let mut outer =
            region.sharing.copies.iter().filter(|it| it.item.root() == copy.item.root());
        copy.kind.is_reduction()
            && outer.all(|it| it.kind == copy.kind && it.item.spelling == copy.item.spelling)
    };
    let lifted = Vec::from_iter(only.sharing.copies.iter().filter(is_lifted).cloned());
    let is_new = |it: &&ListedCopy| it.item.root().is_some_and(|id| !region.sharing.has_copy(id));
    let new = Vec::from_iter(lifted.iter().filter(is_new).cloned());
    region.sharing.copies.extend(new);
    if let Some(StmtKind::Work(only)) = shape::sole_mut(&mut region.body).map(|it| &mut it.kind)
        && !only.is_over_threads()
    {
        only.sharing.copies.retain(|it| !lifted.contains(it));
    }
}
