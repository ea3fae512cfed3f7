//! Gives the independent loops of called procedures to the threads of their caller's team.
//!
//! Each procedure is judged by itself, as if it were a region and its dummies were the host's
//! variables. So what is proved holds for every call.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{Iterations, ProcedureId, Span, Stmt, StmtKind, Work, WorkKind, visit};

use super::{Chain, Grounds, collapse, cost, team};
use crate::analysis::dependence::{LoopId, Touch, Trace};
use crate::analysis::{Analysis, Memory};
use crate::shape;

#[derive(Default)]
pub struct Called {
    pub procedures: BTreeMap<ProcedureId, Widened>,
    /// For each nest that goes on threads, by its outermost loop: how deep in it the loop lies
    /// whose neighbouring iterations go to neighbouring threads.
    lanes: BTreeMap<Span, usize>,
}

/// A procedure's body as a team's sequential code, with loops on the team's threads.
pub struct Widened {
    pub body: Vec<Stmt>,
    /// A directive asks for the threads of the caller's team.
    pub is_asked: bool,
}

/// How a region should call the procedures that have such loops.
pub enum Verdict {
    /// From single threads.
    Alone,
    /// With whole teams, except in the loops that start at these places.
    Together(BTreeSet<Span>),
}

impl Called {
    /// `wanted` are the procedures that may get a team form.
    pub fn find(mut wanted: Vec<ProcedureId>, analysis: &Analysis) -> Self {
        // A procedure comes after those that it calls.
        wanted.sort_by_key(|id| analysis.procedure(*id).calls.len());
        let mut called = Self::default();
        wanted.into_iter().for_each(|id| called.add(id, analysis));
        called
    }

    fn add(&mut self, id: ProcedureId, analysis: &Analysis) {
        let (unit, procedure) = (analysis.unit, &analysis.unit[id]);
        let (mut work, mut asked) = (
            Work { span: procedure.span, body: procedure.body.clone(), ..Work::default() },
            Vec::new(),
        );
        leave_to_one_thread(&mut work.body, &mut asked);
        let is_own = |id| shape::is_passed_by_value(id, procedure, unit);
        let memory = Memory::of(&work, is_own, analysis);
        let trace = Trace::of(&work, &memory, analysis);
        let mut chains = team::chains(&work.body, &trace);
        chains.retain(|(_, chain)| !self.are_calls_better(chain, &trace));
        if chains.is_empty() {
            return;
        }
        for (_, chain) in &chains {
            let (outermost, lanes) = (chain.outermost(), chain.ids().last().unwrap_or_default());
            self.lanes.insert(trace.loops[outermost].span, lanes - outermost);
        }
        let grounds = Grounds { trace: &trace, is_own: &|_| false, can_count: &|_| false };
        let is_asked = chains.iter().any(|(stmt, _)| asked.contains(&stmt.span));
        self.procedures
            .insert(id, Widened { body: team::widen(&work.body, &chains, grounds), is_asked });
    }

    /// The loop of a called procedure that would have the lanes at a touch.
    fn lanes(&self, touch: &Touch, trace: &Trace) -> Option<LoopId> {
        let in_callee = trace.around(touch.inside).filter(|&id| trace.loops[id].source.is_none());
        let nests = in_callee.filter_map(|id| Some(id + self.lanes.get(&trace.loops[id].span)?));
        nests.last().filter(|&id| id < trace.loops.len() && !cost::is_short(trace, id))
    }

    /// Whether threads are better spent on the procedures in a loop than on the loop itself.
    fn prefers_calls(&self, id: LoopId, inner: &[(&Stmt, Chain)], trace: &Trace) -> bool {
        let (times, alone) = (trace.loops[id].touches.clone(), cost::along(trace, id));
        let without = cost::with_chains(trace, times.clone(), inner);
        let with = cost::with_lanes(trace, times, inner, |touch| self.lanes(touch, trace));
        with.shared_out > without.shared_out && with.is_worth_a_team(&alone, 0.6)
    }

    fn are_calls_better(&self, chain: &Chain, trace: &Trace) -> bool {
        chain.ids().last().is_some_and(|id| self.prefers_calls(id, &[], trace))
    }

    /// For a region that calls some of the procedures.
    pub fn judge(&self, region: &Work, analysis: &Analysis) -> Verdict {
        let memory = Memory::of(region, |_| false, analysis);
        let trace = Trace::of(region, &memory, analysis);
        let mut leading = Some(region).filter(|it| it.is_over_teams());
        visit::each_stmt(&region.body, &mut |stmt| {
            leading = leading.or(shape::as_work(stmt).filter(|it| it.is_over_teams()));
        });
        let body = leading.map_or(&region.body[..], |work| shape::associated_loops(work).1);
        let mut chains = team::chains(body, &trace);
        // Without teams, a loop of the region is all that can use more than one block.
        chains.retain(|(_, chain)| leading.is_none() || !self.are_calls_better(chain, &trace));
        let is_worth_it = match leading {
            Some(work) if work.is_over_threads() || shape::outermost_teams(body).is_empty() => {
                let loops = match work.is_over_threads() {
                    true => collapse::free_loops(work, &trace).and_then(|it| Some(it.last()?.0)),
                    false => trace.loops_of(work).and_then(|it| Some(it.last()?.0)),
                };
                loops.is_some_and(|id| self.prefers_calls(id, &chains, &trace))
            }
            _ => trace.touches.iter().any(|touch| self.lanes(touch, &trace).is_some()),
        };
        match is_worth_it {
            true => Verdict::Together(chains.iter().map(|(stmt, _)| stmt.span).collect()),
            false => Verdict::Alone,
        }
    }
}

/// The team that a worksharing loop binds to has one thread here. So only `loop` still promises
/// that its iterations may run at once.
fn leave_to_one_thread(body: &mut [Stmt], asked: &mut Vec<Span>) {
    for stmt in body {
        if let StmtKind::Work(work) = &mut stmt.kind {
            if let (None, WorkKind::Loops(nest)) = (&work.team, &mut work.kind)
                && nest.over_threads
                && !nest.over_teams
                && nest.iterations != Iterations::InTurns
            {
                (nest.over_threads, nest.thread_chunk, work.waits) = (false, None, false);
                nest.iterations =
                    if nest.is_concurrent { nest.iterations } else { Iterations::Unknown };
                asked.push(stmt.span);
            }
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|block| leave_to_one_thread(block, asked));
    }
}
