//! OpenMP's side of the door.

mod locality;
mod normalize;
pub mod offload;
mod work;

use rex_ir::directives::{Association, Clause, ClauseKind, Directive, Leaf, Position};
use rex_ir::{Code, Construct, Diagnostic, Expr, Span, Stmt, StmtKind, Unit, Work, WorkKind};

use crate::offload::{Compute, Launch};
use crate::{Options, shape};
pub use locality::state_localities;
use work::Reader;

/// Replaces the constructs in a procedure.
pub fn procedure(body: &mut Vec<Stmt>, unit: &Unit, options: Options) -> Vec<Diagnostic> {
    normalize::procedure(body, unit, options);
    let mut reader = Reader::new(unit);
    reader.block(body);
    reader.refusals
}

/// The code of a `target` construct.
pub fn compute(
    construct: Construct,
    unit: &Unit,
    starts_team: super::StartsTeam,
    options: Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Compute> {
    let span = construct.directive.span;
    let mut body = vec![Stmt::new(StmtKind::Construct(Box::new(construct)), span)];
    normalize::region(&mut body, unit, starts_team, options);
    let Some(StmtKind::Construct(mut construct)) = body.pop().map(|stmt| stmt.kind) else {
        let message = "this region was lost while it was prepared";
        diagnostics.push(Diagnostic::error(Code::Internal, span, message));
        return None;
    };
    let directive = &mut construct.directive;
    directive.leaves.retain(|leaf| *leaf != Leaf::Target);
    directive.clauses.retain(|clause| !offload::takes(clause));

    let mut launch = Launch::default();
    take_launch(directive, &mut launch);
    let inner = sole_construct(&mut construct.body);
    if let Some(teams) = inner.filter(|inner| inner.directive.has_leaf(Leaf::Teams)) {
        take_launch(&mut teams.directive, &mut launch);
    }

    let mut reader = Reader::new(unit);
    let mut work = reader.construct(*construct);
    diagnostics.append(&mut reader.refusals);
    diagnostics.extend(keep_to_one_team(&work, &mut launch));
    if let Some(team) = &mut work.team {
        team.is_sized_by_host = true;
    }
    Some(Compute { launch, work })
}

/// One team runs `workdistribute`, unless the region is then cut into stages.
fn keep_to_one_team(work: &Work, launch: &mut Launch) -> Option<Diagnostic> {
    let is_portioned = |work: &Work| work.kind == WorkKind::Portioned;
    if !is_portioned(work) && !shape::contains(&work.body, is_portioned) {
        return None;
    }
    fn is_all(work: &Work) -> bool {
        let only = shape::sole(&work.body, &mut Vec::new()).and_then(shape::as_work);
        work.kind == WorkKind::Portioned || only.is_some_and(is_all)
    }
    launch.league = false;
    let count = launch.num_teams.take().filter(|_| !is_all(work))?;
    let message = "rex cannot translate `num_teams` around `workdistribute` and other code";
    Some(Diagnostic::error(Code::Unsupported, count.span, message).help("remove the clause"))
}

fn take_launch(directive: &mut Directive<Expr>, launch: &mut Launch) {
    if directive.has_leaf(Leaf::Teams) {
        let condition = directive.clauses_of(ClauseKind::If).find(|it| it.names(Leaf::Teams));
        (launch.league, launch.teams_if) = (true, condition.and_then(Clause::value).cloned());
    }
    directive.clauses.retain(|clause| {
        let slot = match clause.kind {
            ClauseKind::NumTeams => &mut launch.num_teams,
            ClauseKind::ThreadLimit => &mut launch.thread_limit,
            _ => return true,
        };
        *slot = clause.value().cloned().or(slot.take());
        false
    });
}

fn sole_construct(body: &mut [Stmt]) -> Option<&mut Construct> {
    match &mut shape::sole_mut(body)?.kind {
        StmtKind::Construct(construct) => Some(construct),
        _ => None,
    }
}

/// Whether the program requires that devices reach the host's memory.
pub fn shares_memory(unit: &Unit) -> bool {
    let mut clauses = unit.requires.iter().flat_map(|directive| &directive.clauses);
    clauses.any(|it| matches!(it.kind, ClauseKind::UnifiedSharedMemory | ClauseKind::SelfMaps))
}

/// Whether the last directive before some statements opens a construct of the host's.
pub fn may_start_a_host_body(unit: &Unit, statements: Span) -> bool {
    let placed = unit.directives.iter().filter_map(|it| {
        let own = unit.host_text.seen_from(it.span.file, statements)?;
        Some((it, it.span.end <= own.start))
    });
    placed.take_while(|it| it.1).last().is_some_and(|(directive, _)| {
        directive.position == Position::Plain
            && directive.association() == Association::Block
            && !directive.is_device_construct()
    })
}
