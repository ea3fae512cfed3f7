//! Which loops get the teams, and which their threads.
//!
//! A region that does not ask for a number of gangs runs as if it had one, so that it gives what
//! its serial code gives. Its outermost independent loops still get teams, each in a launch of its own.
//! A loop that gets no level keeps what is known of it, for the scheduler.

use rex_ir::plan::Chunk;
use rex_ir::{
    Expr, Iterations, LoopNest, Stmt, StmtKind, SymbolId, Team, Type, Work, WorkKind, visit,
};

use super::work::{Owner, calls_gang_routine, independent, is_independent};
use crate::analysis::dependence::Trace;
use crate::analysis::{Analysis, Memory};
use crate::door::StartsTeam;
use crate::schedule::{self, Chain};
use crate::shape;

/// Who runs some code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Around {
    /// Every gang of several.
    League,
    /// The only gang.
    Alone,
    /// One gang, with threads to spare.
    Team,
    /// One thread, unless the scheduler finds more.
    Thread,
    /// Whatever calls a procedure of no level.
    Caller,
}

pub struct Levels<'a> {
    trace: &'a Trace<'a>,
    starts_team: StartsTeam<'a>,
    /// The program has fitted its numbers of gangs and threads to its loops, as they are written.
    is_sized: bool,
    /// Loops of the same length have to give each gang the same iterations.
    keeps_shares: bool,
}

impl Levels<'_> {
    /// `is_own` says which of the variables from outside no other code can see.
    pub fn give(
        code: &mut Work,
        owner: Owner,
        is_league: bool,
        is_sized: bool,
        is_own: &dyn Fn(SymbolId) -> bool,
        starts_team: StartsTeam,
        analysis: &Analysis,
    ) {
        let around = match owner {
            Owner::GangRoutine => Around::League,
            Owner::VectorRoutine => Around::Team,
            Owner::Procedure => Around::Caller,
            _ if is_league => Around::League,
            _ => Around::Alone,
        };
        let mut traced = code.clone();
        drop_levels(&mut traced.body);
        let memory = Memory::of(&traced, is_own, analysis);
        let trace = &Trace::of(&traced, &memory, analysis);
        let only = shape::sole(&code.body, &mut Vec::new()).and_then(shape::as_work);
        let keeps_shares = around == Around::League && only.and_then(independent).is_none();
        let is_sized = is_sized || owner == Owner::VectorRoutine;
        Levels { trace, starts_team, is_sized, keeps_shares }.block(
            &traced.body,
            &mut code.body,
            around,
        );
    }

    /// `traced` is the same code, with its loops on no level.
    fn block(&self, traced: &[Stmt], body: &mut [Stmt], around: Around) {
        for (traced, stmt) in traced.iter().zip(body) {
            let around = match around {
                Around::Alone if self.is_proved_around_others(traced) => Around::Thread,
                _ => around,
            };
            let (inner, is_plain) = match (&traced.kind, &mut stmt.kind) {
                (StmtKind::Work(traced), StmtKind::Work(work)) => self.level(traced, work, around),
                _ => (around, false),
            };
            for (traced, block) in traced.blocks().into_iter().zip(stmt.blocks_mut()) {
                self.block(traced, block, inner);
            }
            if let (StmtKind::Work(work), true) = (&mut stmt.kind, is_plain) {
                stmt.kind = plain(std::mem::take(work));
            }
        }
    }

    /// Whether a loop that promises nothing is independent all the same, as are those in it that do.
    /// The scheduler then makes one kernel of them all.
    fn is_proved_around_others(&self, stmt: &Stmt) -> bool {
        let code = std::slice::from_ref(stmt);
        let is_free = |work: &Work| !is_independent(work) || self.is_proved(work);
        self.trace.analysis().options.optimize
            && shape::as_work(stmt).is_none_or(|work| !is_independent(work))
            && shape::contains(code, is_independent)
            && !shape::contains(code, |work| !is_free(work))
            && schedule::stages::is_long(code)
            && Chain::of(stmt, self.trace).is_some_and(|it| it.checks.is_empty())
    }

    fn is_proved(&self, traced: &Work) -> bool {
        let is_free = |id| self.trace.freedom(id).is_ok_and(|it| it.checks.is_empty());
        self.trace.loops_of(traced).is_some_and(|all| all.into_iter().all(|it| is_free(it.0)))
    }

    fn is_short(&self, traced: &Work) -> bool {
        let loops = self.trace.loops_of(traced);
        loops.is_some_and(|all| all.into_iter().all(|it| schedule::is_short(self.trace, it.0)))
    }

    /// Whether a loop has to be given a team's threads here, as the scheduler might not.
    fn takes_threads(&self, traced: &Work, asked: &LoopNest) -> bool {
        !self.is_short(traced) && (asked.over_threads || self.is_sized || !self.is_proved(traced))
    }

    /// Whether some code has other work for a team's threads. Without `any`, only if it asks for them.
    fn has_work_for_threads(&self, traced: &[Stmt], body: &[Stmt], any: bool) -> bool {
        traced.iter().zip(body).any(|(traced, stmt)| {
            let asked =
                shape::as_work(stmt).and_then(independent).filter(|it| any || it.over_threads);
            let mut inner = traced.blocks().into_iter().zip(stmt.blocks());
            (self.starts_team)(stmt)
                || shape::as_work(traced)
                    .zip(asked)
                    .is_some_and(|(it, nest)| self.takes_threads(it, nest))
                || inner.any(|(traced, body)| self.has_work_for_threads(traced, body, any))
        })
    }

    /// Gives a construct its levels, and says who then runs its body, and whether as plain loops.
    fn level(&self, traced: &Work, work: &mut Work, around: Around) -> (Around, bool) {
        let Some(asked) = work.loops().cloned() else { return (around, false) };
        // Every gang has to make such a call.
        if calls_gang_routine(&self.trace.analysis().body(&work.body), self.trace.unit()) {
            return (around, true);
        }
        let is_open = !asked.over_teams && !asked.over_threads;
        let has_gang_loop =
            shape::contains(&work.body, |it| independent(it).is_some_and(|it| it.over_teams));
        let teams = match around {
            Around::Alone => true,
            Around::League => asked.over_teams || (is_open && !has_gang_loop),
            Around::Team | Around::Thread | Around::Caller => false,
        };
        let leaves_threads = (has_gang_loop && !teams)
            || self.has_work_for_threads(
                &traced.body,
                &work.body,
                self.is_sized && !asked.over_threads,
            );
        let threads = match around {
            Around::Thread => false,
            _ if leaves_threads => false,
            _ if teams => asked.over_threads || is_open,
            Around::Caller => asked.over_threads,
            _ => self.takes_threads(traced, &asked),
        };
        if around == Around::League
            && teams
            && asked.iterations == Iterations::Unknown
            && !shape::leaves_early(shape::associated_loops(work).1)
        {
            self.share_once(traced, work, asked);
            return (Around::Team, false);
        }
        let is_free = is_independent(work);
        let (over_teams, over_threads) = (teams && is_free, threads && is_free);
        let thread_chunk = (over_threads && self.keeps_shares).then_some(Chunk::One);
        let mut iterations = asked.iterations;
        if is_free {
            shape::each_nested_loop(&mut work.body, asked.depth, &mut |it| {
                it.control.declares = true
            });
        } else if iterations == Iterations::InTurns {
            iterations = Iterations::Unknown;
            work.sharing.copies.retain(|it| !it.kind.is_reduction());
        }
        let nest = LoopNest { over_teams, over_threads, thread_chunk, iterations, ..asked };
        work.kind = WorkKind::Loops(Box::new(LoopNest { is_concurrent: is_free, ..nest }));
        (work.team, work.waits) = (over_threads.then(Team::default), over_threads);
        match () {
            () if over_threads => (Around::Thread, false),
            () if over_teams => (Around::Team, false),
            () if is_free => (around, leaves_threads && around != Around::Thread),
            () => (around, !self.is_worth_keeping(traced, work)),
        }
    }

    /// Gangs must not repeat a loop that promises nothing. Without a proof, the first gets all of it.
    fn share_once(&self, traced: &Work, work: &mut Work, asked: LoopNest) {
        let mut nest = LoopNest { over_teams: true, over_threads: false, ..asked };
        let needs_nothing = |id| {
            self.trace.freedom(id).is_ok_and(|it| it.checks.is_empty() && it.copies.is_empty())
        };
        match self
            .trace
            .loops_of(traced)
            .is_some_and(|all| all.into_iter().all(|it| needs_nothing(it.0)))
        {
            true => nest.iterations = Iterations::Independent,
            false => {
                nest.team_chunk =
                    Some(Chunk::Size(Expr::integer(i32::MAX.into(), Type::INT, work.span)))
            }
        }
        shape::each_nested_loop(&mut work.body, nest.depth, &mut |it| it.control.declares = true);
        work.kind = WorkKind::Loops(Box::new(nest));
    }

    /// Whether the scheduler needs the copies of a construct that promises nothing, for its proof.
    fn is_worth_keeping(&self, traced: &Work, work: &Work) -> bool {
        let is_free = |id| self.trace.freedom(id).is_ok();
        !work.sharing.copies.is_empty()
            && shape::associated_loops(work).0.iter().all(|it| it.declares)
            && !shape::contains(&work.body, is_independent)
            && !visit::any_stmt(&work.body, &|stmt| (self.starts_team)(stmt))
            && self
                .trace
                .loops_of(traced)
                .is_some_and(|all| !all.is_empty() && all.into_iter().all(|it| is_free(it.0)))
    }
}

fn drop_levels(body: &mut [Stmt]) {
    for stmt in body {
        if let StmtKind::Work(work) = &mut stmt.kind
            && let WorkKind::Loops(nest) = &mut work.kind
        {
            (nest.over_teams, nest.over_threads) = (false, false);
            if nest.iterations == Iterations::InTurns {
                nest.iterations = Iterations::Unknown;
                work.sharing.copies.retain(|it| !it.kind.is_reduction());
            }
        }
        stmt.blocks_mut().into_iter().for_each(|block| drop_levels(block));
    }
}

/// A construct's loops as plain ones, which work on the originals of its reductions.
fn plain(mut work: Work) -> StmtKind {
    work.sharing.copies.retain(|it| !it.kind.is_reduction());
    (work.kind, work.sharing.temporaries) = (WorkKind::Block, Vec::new());
    match &mut work.body[..] {
        _ if !work.sharing.copies.is_empty() => StmtKind::Work(Box::new(work)),
        [only] => std::mem::replace(&mut only.kind, StmtKind::Break),
        _ => StmtKind::Block(work.body),
    }
}
