//! Gives the independent loops of a team's sequential code to its threads.

use rex_ir::{Iterations, Stmt, StmtKind, Team, Work, WorkKind};

use super::chain::{self, Chain};
use super::{Grounds, collapse, cost};
use crate::analysis::dependence::Trace;
use crate::shape;

/// The same for the loops of a construct, with whatever lies inside them.
pub fn arrange(work: &Work, grounds: Grounds) -> Work {
    let Some(team) = &work.team else {
        let is_sequential = work.only_starts() || (work.is_over_teams() && !work.is_over_threads());
        let body = match is_sequential {
            true => below_loops(&work.body, shape::associated_loops(work).0.len(), grounds),
            false => work.body.clone(),
        };
        return Work { body, ..work.clone() };
    };
    let may_reorder = *team == Team { is_sized_by_host: team.is_sized_by_host, ..Team::default() };
    let is_uncoalesced = |work: &Work| {
        let innermost = grounds.trace.loops_of(work).and_then(|it| Some(it.last()?.0));
        innermost.is_some_and(|id| !cost::is_coalesced(grounds.trace, id))
    };
    let deepened = |work: &Work| {
        (work.is_over_threads() && is_uncoalesced(work))
            .then(|| collapse::arrange(work, may_reorder, grounds))
            .flatten()
    };
    let mut arranged = deepened(work).unwrap_or_else(|| work.clone());
    // A loop may go on from an earlier one that had the same threads, if nothing waits between.
    let goes_on = |inner: &Work| inner.is_over_threads() && inner.team.is_none() && !inner.waits;
    if work.only_starts() && !shape::contains(&work.body, goes_on) {
        for (stmt, source) in arranged.body.iter_mut().zip(&work.body) {
            if let Some(inner) = shape::as_work(source).and_then(deepened) {
                stmt.kind = StmtKind::Work(Box::new(inner));
            }
        }
    }
    arranged
}

fn below_loops(body: &[Stmt], depth: usize, grounds: Grounds) -> Vec<Stmt> {
    if depth == 0 {
        return sequential(body, grounds);
    }
    let descend = |stmt: &Stmt| {
        let depth = depth - usize::from(matches!(stmt.kind, StmtKind::Loop(_)));
        rebuilt(stmt, |block| below_loops(block, depth, grounds))
    };
    body.iter().map(descend).collect()
}

fn rebuilt(stmt: &Stmt, mut block: impl FnMut(&[Stmt]) -> Vec<Stmt>) -> Stmt {
    let mut copy = stmt.clone();
    copy.blocks_mut().into_iter().zip(stmt.blocks()).for_each(|(to, from)| *to = block(from));
    copy
}

/// The chains of some sequential code that a team can run.
pub fn chains<'a>(body: &'a [Stmt], trace: &Trace) -> Vec<(&'a Stmt, Chain<'a>)> {
    let accepts = |chain: &Chain| {
        chain.checks.is_empty() && !shape::contains(chain.body, Work::binds_to_team)
    };
    chain::choose(body, trace, &accepts)
}

/// The cost of a loop kernel's iterations with a team each, if they are better off so.
pub fn sectors(work: &Work, trace: &Trace) -> Option<f64> {
    let id = collapse::free_loops(work, trace)?.last()?.0;
    let (alone, chains) = (cost::along(trace, id), chains(shape::associated_loops(work).1, trace));
    let in_teams = cost::with_chains(trace, trace.loops[id].touches.clone(), &chains);
    let is_asked = cost::heaviest(trace, &chains).is_some_and(|chain| chain.is_asked);
    let most = if is_asked && !cost::is_coalesced(trace, id) { 1.05 } else { 0.6 };
    in_teams.is_worth_a_team(&alone, most).then_some(in_teams.sectors)
}

/// Sequential code of a team, which is part of the traced code.
pub fn sequential(body: &[Stmt], grounds: Grounds) -> Vec<Stmt> {
    widen(body, &chains(body, grounds.trace), grounds)
}

pub(super) fn widen(body: &[Stmt], chains: &[(&Stmt, Chain)], grounds: Grounds) -> Vec<Stmt> {
    let trace = grounds.trace;
    let lower = |stmt: &Stmt| {
        let as_stmt = |work: Work| Stmt::new(StmtKind::Work(Box::new(work)), stmt.span);
        if let Some(chain) = chain::at(chains, stmt) {
            let mut work = Work { team: Some(Team::default()), ..chain.work(trace) };
            if let WorkKind::Loops(nest) = &mut work.kind {
                nest.over_threads = true;
            }
            return as_stmt(work);
        }
        if let Some(work) = shape::as_work(stmt) {
            return as_stmt(arrange(work, grounds));
        }
        let mut lowered = rebuilt(stmt, |block| widen(block, chains, grounds));
        // Every thread counts for itself around a parallel loop.
        if let (StmtKind::Loop(nest), StmtKind::Loop(source)) = (&mut lowered.kind, &stmt.kind)
            && shape::contains(&nest.body, Work::is_team_wide)
        {
            nest.control.declares |= trace.find(source).is_some_and(|id| trace.has_own_counter(id));
        }
        lowered
    };
    body.iter().map(lower).collect()
}

/// The region with each `parallel` loop of its teams as a loop that one thread may run as well.
/// `None` if it has none, or any other work for a team's threads.
pub fn without_teams(work: &Work) -> Option<Work> {
    fn strip(body: &mut [Stmt], found: &mut bool) {
        for stmt in body {
            if let StmtKind::Work(work) = &mut stmt.kind
                && work.team == Some(Team::default())
                && let WorkKind::Loops(nest) = &mut work.kind
                && !nest.over_teams
                && nest.iterations == Iterations::Independent
                && nest.thread_chunk.is_none()
            {
                (work.team, work.waits, nest.over_threads, *found) = (None, false, false, true);
            }
            stmt.blocks_mut().into_iter().for_each(|block| strip(block, found));
        }
    }
    let (mut plain, mut found) = (work.clone(), false);
    strip(&mut plain.body, &mut found);
    let is_left =
        |work: &Work| work.binds_to_team() && (!work.is_over_teams() || work.is_over_threads());
    (found && work.team.is_none() && !shape::contains(&plain.body, is_left)).then_some(plain)
}
