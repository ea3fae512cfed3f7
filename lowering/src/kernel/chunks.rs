//! Drops the chunks that a program asks for, where it cannot tell who runs which iteration.
//!
//! A chunk puts neighbouring iterations on one thread, which suits a CPU. On a GPU they belong on
//! neighbouring threads.

use std::collections::BTreeSet;

use rex_ir::plan::{Chunk, Contract};
use rex_ir::{Access, CopyKind, Expr, Stmt, StmtKind, SymbolId, Work, WorkKind};

use super::copies::Iteration;
use super::scheme::Schedule;
use crate::analysis::{Analysis, FirstUse, FirstUses};
use crate::offload::Launch;
use crate::shape;

pub fn relax(
    schedule: &mut Schedule,
    contract: Option<&Contract>,
    iteration: &Iteration,
    analysis: &Analysis,
) {
    let uses = analysis.region(&schedule.work);
    // A nest that is dealt out in chunks has blocks of one dimension, which a contract may fix.
    let is_fixed = contract.is_some_and(|it| it.block_size.is_some() && !it.thread_per_iteration);
    let is_seen = uses.observes_geometry() || uses.calls_unknown || uses.callee_binds_to_team;
    if !analysis.options.optimize || is_fixed || is_seen {
        return;
    }
    let has_tickets = uses.has_locks()
        || shape::contains(&schedule.work.body, |work| {
            matches!(work.kind, WorkKind::Exclusive(_))
                || work.atomic().is_some_and(|atomic| atomic.capture.is_some())
        });
    let mut survey = Survey {
        analysis,
        iteration,
        launch: &schedule.launch,
        has_tickets,
        distributed: 0,
        keeps_teams: false,
        keeps_threads: false,
    };
    survey.work(&schedule.work, &Around::default());
    // Loops with one static schedule give an iteration to the same worker, so all change or none.
    let (teams, threads) = (!survey.keeps_teams && survey.distributed == 1, !survey.keeps_threads);
    drop_chunks(&mut schedule.work, teams, threads);
}

fn drop_chunks(work: &mut Work, teams: bool, threads: bool) {
    fn within(body: &mut [Stmt], teams: bool, threads: bool) {
        for stmt in body {
            match &mut stmt.kind {
                StmtKind::Work(work) => drop_chunks(work, teams, threads),
                _ => stmt.blocks_mut().into_iter().for_each(|it| within(it, teams, threads)),
            }
        }
    }
    if let WorkKind::Loops(nest) = &mut work.kind {
        // Iterations that may depend on each other have to stay with one team.
        nest.team_chunk.take_if(|_| teams && nest.iterations != rex_ir::Iterations::Unknown);
        nest.thread_chunk.take_if(|_| threads);
    }
    within(&mut work.body, teams, threads);
}

/// What the constructs around a loop have set up.
#[derive(Clone, Default)]
struct Around<'a> {
    /// The variables that each team has, and those that each thread has.
    of_teams: BTreeSet<SymbolId>,
    of_threads: BTreeSet<SymbolId>,
    team: Option<&'a rex_ir::Team>,
}

impl Around<'_> {
    fn declare(&mut self, symbol: SymbolId) {
        self.of_teams.insert(symbol);
        self.of_threads.extend(self.team.map(|_| symbol));
    }
}

struct Survey<'a> {
    analysis: &'a Analysis<'a>,
    iteration: &'a Iteration<'a>,
    launch: &'a Launch,
    /// Threads may number themselves, without asking the runtime.
    has_tickets: bool,
    /// How many loops are shared out over teams.
    distributed: usize,
    keeps_teams: bool,
    keeps_threads: bool,
}

impl<'a> Survey<'a> {
    fn block(&mut self, body: &'a [Stmt], around: &Around<'a>) {
        let mut around = around.clone();
        for stmt in body {
            shape::declared(stmt).into_iter().for_each(|symbol| around.declare(symbol));
            match &stmt.kind {
                StmtKind::Work(work) => self.work(work, &around),
                _ => stmt.blocks().into_iter().for_each(|block| self.block(block, &around)),
            }
        }
    }

    fn work(&mut self, work: &'a Work, around: &Around<'a>) {
        let mut around = Around { team: work.team.as_ref().or(around.team), ..around.clone() };
        work.sharing
            .copies
            .iter()
            .filter_map(|it| it.item.root())
            .for_each(|it| around.declare(it));
        self.judge(work, &around);
        self.block(&work.body, &around);
    }

    fn judge(&mut self, work: &Work, around: &Around) {
        let Some(nest) = work.loops() else { return };
        self.distributed += usize::from(nest.over_teams);
        let (threads, condition) =
            around.team.map_or((None, None), |it| (it.threads.as_ref(), it.condition.as_ref()));
        // The iterations of one chunk run in order, so they may depend on each other. That needs a
        // program which knows where its chunks begin.
        let knows_teams = match nest.team_chunk {
            None | Some(Chunk::One) => false,
            Some(Chunk::Even) => self.launch.num_teams.is_some(),
            Some(Chunk::Size(_)) => true,
        };
        let knows_threads = match nest.thread_chunk {
            None | Some(Chunk::One) => false,
            _ if nest.over_teams && !knows_teams => false,
            Some(Chunk::Even) => threads.is_some(),
            Some(Chunk::Size(_)) => true,
        };
        let may_be_one = |count: &Expr| count.as_integer().is_none_or(|count| count <= 1);
        let may_be_alone = !nest.over_threads
            || condition.is_some()
            || threads.into_iter().chain(&self.launch.thread_limit).any(may_be_one);
        if nest.thread_chunk.as_ref().is_some_and(|chunk| *chunk != Chunk::One) {
            self.keeps_threads |= knows_threads || self.carries(work, &around.of_threads);
        }
        if nest.team_chunk.is_some() {
            self.keeps_teams |= (knows_teams && (may_be_alone || knows_threads))
                || self.carries(work, &around.of_teams);
        }
    }

    /// Whether an iteration may find what an earlier one has left in one of its worker's variables.
    fn carries(&self, work: &Work, own: &BTreeSet<SymbolId>) -> bool {
        let (controls, body, _) = shape::associated_loops(work);
        let (uses, first) = (self.analysis.body(body), FirstUses::new(body, self.analysis));
        uses.variables.iter().any(|(&id, usage)| {
            let mut copies = work.sharing.copies_of(id);
            let is_reduced = copies.any(|it| matches!(it.kind, CopyKind::Reduction { .. }));
            let is_scalar = self.analysis.unit[id].ty.is_scalar();
            let is_blank = work.sharing.lists(&CopyKind::Private, id);
            let most = if is_blank { FirstUse::Handed } else { FirstUse::Set };
            let is_read = if is_scalar { first.of(id) > Some(most) } else { !is_blank };
            let is_changed = usage.modified() || usage.pointee >= Access::Write;
            match own.contains(&id) {
                _ if is_reduced || controls.iter().any(|it| it.variable == id) => false,
                true => is_read && (is_changed || self.has_tickets),
                // A scalar in no clause may become each thread's own.
                false => {
                    is_scalar
                        && is_read
                        && usage.modified()
                        && !self.iteration.may_synchronise_on(id)
                }
            }
        })
    }
}
