//! Cuts a region into stages, each of which is one launch.
//!
//! A program that sets no size and asks for none cannot tell how large its team or league is. So
//! its code is taken as one thread would run it: a row of loops whose iterations are independent,
//! with sequential code between them. Each such loop gets the whole device, and the end of its
//! launch stands for any barrier. The host runs the branches and loops around them.
//!
//! [`cut`] finds the pieces, and [`loops`] what the host repeats. [`variables`] finds what they hand
//! to each other, [`storage`] keeps that, and [`decisions`] gives the host the values that it needs.

mod choices;
mod cut;
mod decisions;
mod loops;
mod piece;
mod storage;
mod variables;

use std::collections::BTreeSet;

use rex_ir::plan::{Stage, Way};
use rex_ir::{
    CopyKind, Expr, ListedCopy, Span, Stmt, StmtKind, Symbol, SymbolId, Type, Unit, Work, visit,
};

use crate::analysis::dependence::Trace;
use crate::analysis::{Analysis, FirstUse, FirstUses, Memory, Usage, Uses};
use crate::kernel::Rules;
use crate::offload::{Compute, Offload};
use crate::schedule::Opened;
use crate::{device, shape, team_forms};
use piece::Piece;
pub use piece::{FEW_FOR_A_THREAD, is_long};
pub use storage::{bound, extent};

/// The most decisions that a region's stages leave for the host.
const MOST_DECISIONS: usize = 1024;

/// The code of a region that may be worth cutting.
pub struct Candidate {
    work: Work,
    /// The array in which stages leave their decisions.
    decisions: SymbolId,
    opened: Opened,
    thread_limit: Option<Expr>,
}

pub struct Staged {
    /// Each launch has no calls yet, and its number is an index into `computes`.
    pub stages: Vec<Stage>,
    pub computes: Vec<(Compute, Span)>,
    /// What the region does with the host's variables before its first stage.
    pub held: Vec<(SymbolId, Way)>,
}

impl Staged {
    pub fn is_one_launch(&self) -> bool {
        matches!(self.stages[..], [Stage::Launch { .. }]) && self.held.is_empty()
    }

    /// A hand-tuned kernel is one launch, which checks nothing for it.
    pub fn can_be_tuned(&self) -> bool {
        self.is_one_launch() && self.computes.iter().all(|it| it.0.launch.setting.checks.is_empty())
    }
}

struct Cutter<'a> {
    analysis: &'a Analysis<'a>,
    unit: &'a Unit,
    rules: &'a Rules<'a>,
    /// These three are of the whole region.
    uses: &'a Uses,
    memory: &'a Memory<'a>,
    trace: &'a Trace<'a>,
    decisions: SymbolId,
    pieces: Vec<Piece>,
    /// The comments that go before the next statement.
    remarks: Vec<Stmt>,
    /// The names that stand for variables of the region's own here, from the outermost in.
    scope: Vec<Name>,
    /// How many of the host's loops are open.
    depth: usize,
    slots: usize,
    decided: usize,
    held: Vec<(SymbolId, Way)>,
    /// A variable that is kept may get another address as its value.
    repoints: bool,
    /// The variables in which each thread adds up its share of a loop.
    totals: Vec<SymbolId>,
}

enum Name {
    Private(SymbolId),
    /// A copy that gets its value from its original, or gives it one.
    Linked(SymbolId),
    /// That of a loop that the host runs.
    Counter(SymbolId),
    /// It may stand in constant expressions, so each stage declares it again.
    Constant(SymbolId, Box<Stmt>),
}

impl Name {
    fn symbol(&self) -> SymbolId {
        let (Name::Private(id) | Name::Linked(id) | Name::Counter(id) | Name::Constant(id, _)) =
            self;
        *id
    }
}

impl Candidate {
    /// `compute` is as it comes through the door.
    pub fn of(compute: &Compute, unit: &mut Unit) -> Option<Self> {
        let Compute { launch, work } = compute;
        let is_limited = launch.num_teams.is_some()
            || (launch.thread_limit.is_some() && !launch.limits_each_stage)
            || launch.teams_if.is_some();
        let lacks_teams = !launch.league && shape::contains(&work.body, Work::is_over_teams);
        if is_limited || (is_one_loop(work) && !lacks_teams) {
            return None;
        }
        let mut work = work.clone();
        if work.only_copies() {
            // The launch makes these.
            work.sharing
                .copies
                .retain(|it| !it.kind.is_first() || shape::is_pointed_section(&it.item, unit));
        } else if work.loops().is_some() {
            let span = work.span;
            let body = vec![Stmt::new(StmtKind::Work(Box::new(work)), span)];
            work = Work { span, body, ..Work::default() };
        }
        choices::as_branches(&mut work.body);
        separate_counters(&mut work.body, unit);
        let opened = Opened::of(&mut work.body);
        let (element, length) = (Box::new(Type::LONG), Some(MOST_DECISIONS as u64));
        let mut symbol = Symbol::local("rex_decided", Type::Vector { element, length }, work.span);
        symbol.attributes.unaliased = true;
        let thread_limit = launch.thread_limit.clone();
        Some(Self { work, decisions: unit.add_symbol(symbol), opened, thread_limit })
    }

    /// Makes private the scalars in no clause that are mapped, though no value goes either way.
    fn keep_temporaries(&mut self, region: usize, offload: &Offload, analysis: &Analysis) {
        let (unit, span) = (analysis.unit, self.work.span);
        let rules = Rules::new(region, offload, &self.work, Default::default(), analysis);
        let body = vec![Stmt::new(StmtKind::Work(Box::new(self.work.clone())), span)];
        let first = FirstUses::new(&body, analysis);
        let is_temporary = |&(id, usage): &(SymbolId, Usage)| {
            usage.modified()
                && !usage.reduced
                && !rules.is_copied(id)
                && first.of(id).is_none_or(|it| it == FirstUse::Set)
                && rules.is_own(id, analysis)
        };
        let temporaries = analysis.region(&self.work).variables.into_iter().filter(is_temporary);
        let copy = |(id, _)| ListedCopy::new(CopyKind::Private, shape::variable(id, unit, span));
        let copies = Vec::from_iter(temporaries.map(copy));
        if !copies.is_empty() {
            self.work = Work { span, body, ..Work::default() };
            self.work.sharing.copies = copies;
        }
    }

    /// `None` if it cannot be cut, or would gain nothing.
    pub fn cut(mut self, region: usize, offload: &Offload, analysis: &Analysis) -> Option<Staged> {
        self.keep_temporaries(region, offload, analysis);
        let (unit, work) = (analysis.unit, &self.work);
        let uses = analysis.region(work);
        if team_forms::hinders_cut(work, &uses, analysis)
            || uses.has_locks()
            || may_wait(&work.body)
        {
            return None;
        }
        let rules = Rules::new(region, offload, work, Default::default(), analysis);
        let memory = Memory::of(work, |id| rules.is_copied(id), analysis);
        let mut cutter = Cutter {
            analysis,
            unit,
            rules: &rules,
            uses: &uses,
            memory: &memory,
            trace: &Trace::of(work, &memory, analysis),
            decisions: self.decisions,
            pieces: Vec::new(),
            remarks: Vec::new(),
            scope: Vec::new(),
            depth: 0,
            slots: 0,
            decided: 0,
            held: Vec::new(),
            repoints: false,
            totals: Vec::new(),
        };
        let mut stages = cutter.region(work)?;
        cutter.settle_region()?;
        let waits_for_decisions = cutter.decided > 0 && offload.queue.may_defer();
        let gains = cutter.pieces.iter().any(|piece| piece.is_wide);
        if !gains || waits_for_decisions || cutter.decided > MOST_DECISIONS {
            return None;
        }
        cutter.provide_decisions(&mut stages, work.span);
        let mut staged = cutter.finish(stages);
        if staged.computes.iter().any(|(compute, _)| has_namesakes(compute, analysis)) {
            return None;
        }
        for (Compute { launch, work }, _) in &mut staged.computes {
            self.opened.close(work);
            launch.thread_limit = self.thread_limit.clone().filter(|_| launch.league);
        }
        Some(staged)
    }
}

fn is_one_loop(work: &Work) -> bool {
    work.is_over_teams()
        || (work.is_over_threads() && work.team.is_some())
        || shape::sole(&work.body, &mut Vec::new()).and_then(shape::as_work).is_some_and(|inner| {
            is_one_loop(inner) || (work.team.is_some() && inner.is_over_threads())
        })
}

/// The loops that are shared out over teams stay whole, with any sequential loops in them.
fn separate_counters(body: &mut [Stmt], unit: &mut Unit) {
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Work(work) if work.is_over_teams() => device::separate_counters(work, unit),
            _ => stmt.blocks_mut().into_iter().for_each(|block| separate_counters(block, unit)),
        }
    }
}

/// Whether threads may wait for each other by hand. Blocks need not be resident together.
fn may_wait(body: &[Stmt]) -> bool {
    use rex_ir::{AtomicOperation, WorkKind};
    let polls = |work: &Work| match &work.kind {
        WorkKind::Flush => true,
        WorkKind::Atomic { atomic, .. } => {
            matches!(atomic.operation, AtomicOperation::Read | AtomicOperation::Exchange { .. })
        }
        _ => false,
    };
    let repeats = |stmt: &Stmt| match &stmt.kind {
        StmtKind::While { body, .. } => shape::contains(body, polls),
        StmtKind::Label(_) => shape::contains(body, polls),
        _ => false,
    };
    visit::any_stmt(body, &repeats)
}

/// Whether a stage would have two variables of one name in its outermost scope. The user's text
/// cannot be given another name for either.
fn has_namesakes(Compute { launch, work }: &Compute, analysis: &Analysis) -> bool {
    let declared = launch.setting.constants.iter().chain(&work.body).filter_map(shape::declared);
    let all = BTreeSet::from_iter(analysis.region(work).variables.into_keys().chain(declared));
    // Only the variables of such text have spellings.
    let all =
        Vec::from_iter(all.iter().map(|&id| &analysis.unit[id]).filter(|it| it.spelling.is_some()));
    let names = BTreeSet::from_iter(all.iter().map(|it| &it.name));
    names.len() < all.len()
}
