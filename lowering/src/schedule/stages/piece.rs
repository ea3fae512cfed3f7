//! The code of one launch, and the last steps that make it a [`Compute`].

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::{Keeping, Stage};
use rex_ir::{DataSharing, LoopControl, Span, Stmt, StmtKind, SymbolId, Work};

use super::variables::is_plain_data;
use super::{Cutter, Name, Staged};
use crate::offload::{Compute, Launch, Setting};
use crate::shape;

/// One block runs a nest of no more iterations in less time than a launch takes.
const FEW_FOR_A_TEAM: u64 = 256;
/// The same for one thread.
pub const FEW_FOR_A_THREAD: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One thread runs it.
    Serial,
    /// It starts threads of its own.
    Parallel,
    /// The team or league that is being cut shares it out.
    Shared,
}

pub struct Piece {
    pub kind: Kind,
    pub body: Vec<Stmt>,
    pub span: Span,
    /// It has work for more than one block.
    pub is_wide: bool,
    pub is_league: bool,
    /// It is serial, and the next statement of its list may join it.
    pub is_open: bool,
    /// How many of the host's loops are around it.
    pub depth: usize,
    pub setting: Setting,
}

/// The passes of the innermost loops of some code, if they are constant.
pub fn passes(body: &[Stmt]) -> Option<u64> {
    let trips = |LoopControl { first, limit, step, .. }: &LoopControl| {
        let distance = (limit.as_integer()? - first.as_integer()?).checked_div(step.as_integer()?);
        u64::try_from(distance?.max(0) + 1).ok()
    };
    let each = body.iter().map(|stmt| match &stmt.kind {
        StmtKind::Loop(it) => trips(&it.control)?.checked_mul(passes(&it.body)?.max(1)),
        StmtKind::While { .. } => None,
        _ => stmt.blocks().into_iter().map(|block| passes(block)).sum(),
    });
    each.into_iter().try_fold(0u64, |sum, passes| sum.checked_add(passes?))
}

/// Whether some loops may be worth a launch of their own.
pub fn is_long(code: &[Stmt]) -> bool {
    passes(code).is_none_or(|passes| passes > FEW_FOR_A_THREAD)
}

/// Whether a loop is shared out, and is long enough for several blocks.
pub fn is_wide(work: &Work) -> bool {
    let is_sized = work.team.as_ref().is_some_and(|team| team.threads.is_some());
    work.is_over_teams()
        || (work.is_over_threads()
            && !is_sized
            && passes(&work.body).is_none_or(|passes| passes > FEW_FOR_A_TEAM))
}

impl Piece {
    /// Puts a construct around its code.
    pub fn wrap(&mut self, outer: Work) {
        let work = Work { span: self.span, body: std::mem::take(&mut self.body), ..outer };
        self.body = vec![Stmt::new(StmtKind::Work(Box::new(work)), self.span)];
    }

    pub fn wrap_in_copies(&mut self, sharing: DataSharing) {
        if !sharing.copies.is_empty() {
            self.wrap(Work { sharing, ..Work::default() });
        }
    }

    /// Whether a name stands for a variable of an inner scope than the one that is being closed.
    pub fn hides(&self, id: SymbolId) -> bool {
        self.setting.kept.contains_key(&id) || self.setting.counters.contains(&id)
    }

    fn is_idle(&self) -> bool {
        fn is_idle(stmt: &Stmt) -> bool {
            match &stmt.kind {
                StmtKind::Declare { initializer, .. } => initializer.is_none(),
                StmtKind::Block(body) => body.iter().all(is_idle),
                StmtKind::Work(work) => work.only_copies() && work.body.iter().all(is_idle),
                _ => shape::is_remark(stmt),
            }
        }
        self.body.iter().all(is_idle)
    }
}

impl Cutter<'_> {
    /// Adds a piece at the current place, with the comments that wait for it.
    pub(super) fn add(&mut self, kind: Kind, stmt: Stmt, out: &mut Vec<Stage>) -> &mut Piece {
        let mut setting = Setting::default();
        for name in &self.scope {
            setting.counters.remove(&name.symbol());
            match name {
                Name::Counter(id) => drop(setting.counters.insert(*id)),
                Name::Constant(_, declaration) => setting.constants.push(Stmt::clone(declaration)),
                Name::Private(_) | Name::Linked(_) => {}
            }
        }
        let (span, depth, mut body) = (stmt.span, self.depth, std::mem::take(&mut self.remarks));
        body.push(stmt);
        let at = self.pieces.len();
        out.push(Stage::Launch { kernel: at, calls: Vec::new() });
        let (is_wide, is_league, is_open) = Default::default();
        self.pieces.push(Piece { kind, body, span, is_wide, is_league, is_open, depth, setting });
        &mut self.pieces[at]
    }

    /// Drops what does nothing, joins what one thread runs, and numbers the launches in order.
    pub(super) fn finish(mut self, stages: Vec<Stage>) -> Staged {
        let mut stages = self.joined(stages);
        let changed = self.uses.variables.iter().filter(|(id, usage)| {
            usage.modified() && self.unit[**id].ty.is_scalar() && !self.rules.is_copied(**id)
        });
        let changed = BTreeSet::from_iter(changed.map(|(id, _)| *id));
        let mut computes = Vec::new();
        self.number(&mut stages, &changed, &mut computes);
        Staged { stages, computes, held: self.held }
    }

    fn joined(&mut self, stages: Vec<Stage>) -> Vec<Stage> {
        let mut out = Vec::<Stage>::new();
        for mut stage in stages {
            for block in stage.blocks_mut() {
                *block = self.joined(std::mem::take(block));
            }
            if let Stage::Launch { kernel: next, .. } = stage {
                if self.pieces[next].is_idle() {
                    continue;
                }
                self.drop_unused(next);
                if let Some(&Stage::Launch { kernel: last, .. }) = out.last()
                    && self.join(last, next)
                {
                    continue;
                }
            }
            out.push(stage);
        }
        out
    }

    /// Takes out the declarations that only other pieces need.
    fn drop_unused(&mut self, at: usize) {
        let needed = |body: Vec<Stmt>, rest: &[Stmt]| {
            body.into_iter().rev().fold(Vec::new(), |mut later, stmt| {
                let only_declares = matches!(
                    stmt.kind,
                    StmtKind::Declare { initializer: None, .. }
                        | StmtKind::Declare { constant: true, .. }
                );
                let is_unused = |id: SymbolId| {
                    is_plain_data(&self.unit[id].ty)
                        && [&later[..], rest].iter().all(|it| !self.analysis.body(it).mentions(id))
                };
                if !only_declares || !shape::declared(&stmt).is_some_and(is_unused) {
                    later.insert(0, stmt);
                }
                later
            })
        };
        let Piece { body, setting, .. } = &mut self.pieces[at];
        *body = needed(std::mem::take(body), &[]);
        setting.constants = needed(std::mem::take(&mut setting.constants), body);
    }

    /// Appends one piece to another, if both are serial and their names mean the same.
    fn join(&mut self, last: usize, next: usize) -> bool {
        let meanings = |piece: &Piece| -> BTreeMap<&str, (SymbolId, Option<Keeping>)> {
            let named = self.analysis.body(&piece.body).variables.into_keys();
            let meaning = |id| (id, piece.setting.kept.get(&id).copied());
            named.map(|id| (self.unit[id].name.as_str(), meaning(id))).collect()
        };
        let [one, other] = [last, next].map(|at| &self.pieces[at]);
        let is_plain = |it: &Piece| it.kind == Kind::Serial && it.setting.constants.is_empty();
        let (ours, theirs) = (meanings(one), meanings(other));
        let clashes = ours.iter().any(|(name, it)| theirs.get(name).is_some_and(|its| its != it));
        if !is_plain(one)
            || !is_plain(other)
            || one.setting.counters != other.setting.counters
            || clashes
        {
            return false;
        }
        let (kept, span) = (other.setting.kept.clone(), other.span);
        let scoped = |body: Vec<Stmt>| match body.iter().any(|it| shape::declared(it).is_some()) {
            true => vec![Stmt::new(StmtKind::Block(body), span)],
            false => body,
        };
        let body = [last, next].map(|at| scoped(std::mem::take(&mut self.pieces[at].body)));
        self.pieces[last].body = body.concat();
        self.pieces[last].setting.kept.extend(kept);
        true
    }

    fn number(
        &mut self,
        stages: &mut [Stage],
        changed: &BTreeSet<SymbolId>,
        computes: &mut Vec<(Compute, Span)>,
    ) {
        for stage in stages {
            stage.blocks_mut().into_iter().for_each(|block| self.number(block, changed, computes));
            let Stage::Launch { kernel, .. } = stage else { continue };
            let Piece { body, span, is_league, setting, .. } = &mut self.pieces[*kernel];
            let setting = Setting {
                is_stage: true,
                changed: changed.clone(),
                repoints: !self.memory.keeps_addresses(),
                ..std::mem::take(setting)
            };
            let launch = Launch { league: *is_league, setting, ..Launch::default() };
            let work = Work { span: *span, body: std::mem::take(body), ..Work::default() };
            *kernel = computes.len();
            computes.push((Compute { launch, work }, *span));
        }
    }
}
