//! Finds the pieces of a region, and the branches and loops that the host runs around them.
//!
//! Each step gives `None` for code that it cannot cut. What is around that code may then leave it
//! whole, as a piece of its own.

use rex_ir::plan::{Decision, Stage};
use rex_ir::{CopyKind, Expr, Runners, Stmt, StmtKind, SymbolId, Team, Work, WorkKind, visit};

use super::piece::{self, Kind};
use super::{Cutter, Name};
use crate::schedule::Chain;
use crate::shape;

/// Which constructs around some code are taken to have one team, or one thread.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    in_teams: bool,
    in_threads: bool,
    /// The code of the whole region.
    pub whole: &'a [Stmt],
}

impl Place<'_> {
    /// Whether each of several teams or threads would run the code, and have its variables.
    pub fn is_replicated(self) -> bool {
        self.in_teams || self.in_threads
    }
}

impl Cutter<'_> {
    pub(super) fn region(&mut self, work: &Work) -> Option<Vec<Stage>> {
        let place = Place { in_teams: false, in_threads: false, whole: &work.body };
        self.construct(work, place)
    }

    /// A list of statements, which is the scope of those that it declares.
    pub(super) fn block(&mut self, body: &[Stmt], place: Place) -> Option<Vec<Stage>> {
        let (mut out, first, outer) = (Vec::new(), self.pieces.len(), self.scope.len());
        let mut declared = Vec::new();
        for stmt in body {
            match stmt.kind {
                _ if shape::is_remark(stmt) => self.remarks.push(stmt.clone()),
                StmtKind::Declare { symbol, constant: true, .. } => {
                    self.scope.push(Name::Constant(symbol, Box::new(stmt.clone())));
                    // What follows it needs a piece that has it.
                    self.pieces.iter_mut().for_each(|piece| piece.is_open = false);
                }
                StmtKind::Declare { symbol, .. } => {
                    self.scope.push(Name::Private(symbol));
                    declared.push(symbol);
                    self.serial(stmt.clone(), place, &mut out)?;
                }
                _ => self.statement(stmt, place, &mut out)?,
            }
        }
        let keeps = self.settle_declared(&declared, first, place);
        self.scope.truncate(outer);
        Some([keeps?, out].concat())
    }

    fn statement(&mut self, stmt: &Stmt, place: Place, out: &mut Vec<Stage>) -> Option<()> {
        let (count, names, depth) = (self.pieces.len(), self.scope.len(), self.depth);
        let saved = (self.remarks.clone(), self.decided, self.slots, self.held.clone());
        let stages = self.structure(stmt, place).filter(|stages| {
            self.pieces[count..].iter().any(|piece| piece.kind != Kind::Serial)
                || shape::has_open_jump(stmt)
                || stages.is_empty()
                || is_check(stmt, stages)
        });
        if let Some(stages) = stages {
            out.extend(stages);
            return Some(());
        }
        self.pieces.truncate(count);
        self.scope.truncate(names);
        (self.remarks, self.decided, self.slots, self.held) = saved;
        self.depth = depth;
        self.whole(stmt, place, out)
    }

    /// Leaves a statement as it is.
    fn whole(&mut self, stmt: &Stmt, place: Place, out: &mut Vec<Stage>) -> Option<()> {
        let code = std::slice::from_ref(stmt);
        if let Some(work) = shape::as_work(stmt).filter(|work| work.team.is_some()) {
            self.check_unseen(code, place)?;
            self.add(Kind::Parallel, stmt.clone(), out).is_wide = piece::is_wide(work);
            return Some(());
        }
        let needs_others =
            |work: &Work| work.is_team_wide() || (place.in_threads && work.is_divided());
        let opens_scope = matches!(stmt.kind, StmtKind::Definition(_) | StmtKind::Associate { .. });
        if opens_scope || shape::has_open_jump(stmt) || shape::contains(code, needs_others) {
            return None;
        }
        self.serial(stmt.clone(), place, out)
    }

    /// Code that every team or thread runs can count them by what it does.
    fn check_unseen(&self, code: &[Stmt], place: Place) -> Option<()> {
        fn drop_what_runs_once(body: &mut Vec<Stmt>) {
            let is_once = |it: &Work| it.runners != Runners::All || it.kind == WorkKind::Barrier;
            body.retain(|stmt| !shape::as_work(stmt).is_some_and(is_once));
            body.iter_mut().flat_map(Stmt::blocks_mut).for_each(drop_what_runs_once);
        }
        if !place.is_replicated() {
            return Some(());
        }
        let mut code = code.to_vec();
        if !place.in_teams {
            drop_what_runs_once(&mut code);
        }
        let uses = self.analysis.body(&code);
        // Threads that hand in their totals get the same result, however many they are.
        let hands_in = self.totals.iter().any(|&id| uses.mentions(id));
        (!uses.has_effects && (hands_in || !uses.communicates)).then_some(())
    }

    pub(super) fn serial(&mut self, stmt: Stmt, place: Place, out: &mut Vec<Stage>) -> Option<()> {
        self.check_unseen(std::slice::from_ref(&stmt), place)?;
        self.append(stmt, out);
        Some(())
    }

    /// Adds a statement to the serial piece that ends a list, or else to a new one.
    pub(super) fn append(&mut self, stmt: Stmt, out: &mut Vec<Stage>) {
        match out.last() {
            Some(&Stage::Launch { kernel, .. }) if self.pieces[kernel].is_open => {
                self.pieces[kernel].body.extend(self.remarks.drain(..).chain([stmt]));
            }
            _ => self.add(Kind::Serial, stmt, out).is_open = true,
        }
    }

    fn structure(&mut self, stmt: &Stmt, place: Place) -> Option<Vec<Stage>> {
        if let Some(stages) = self.independent(stmt, place) {
            return Some(stages);
        }
        let first = self.pieces.len();
        let stages = match &stmt.kind {
            StmtKind::Block(body) => self.sized_block(stmt, body, place),
            StmtKind::Break => Some(vec![Stage::Break]),
            StmtKind::Continue => Some(vec![Stage::Continue]),
            StmtKind::If { condition, then, otherwise } => {
                let mut out = Vec::new();
                // One that lowering has made has no place of its own.
                let span =
                    if stmt.span.contains(condition.span) { condition.span } else { stmt.span };
                let condition = Expr { span, ..condition.clone() };
                let condition = self.decide(&condition, true, place, &mut out)?;
                let (then, otherwise) = (self.block(then, place)?, self.block(otherwise, place)?);
                out.push(Stage::If { condition, then, otherwise });
                Some(out)
            }
            StmtKind::While { condition, test_first, advance, body } => {
                let advance =
                    advance.clone().map(|it| Stmt::new(StmtKind::Evaluate(it), stmt.span));
                self.repeat(condition.as_ref().map(|it| (it, *test_first)), advance, body, place)
            }
            StmtKind::Loop(nest) => self.sequential(nest, stmt, place),
            StmtKind::Work(work) => self.work(work, stmt, place),
            _ => None,
        };
        self.pieces[first..].iter_mut().for_each(|piece| piece.is_open = false);
        stages
    }

    /// Loops that no directive shares out, and whose iterations are proved independent.
    fn independent(&mut self, stmt: &Stmt, place: Place) -> Option<Vec<Stage>> {
        let code = std::slice::from_ref(stmt);
        let chain = Chain::of(stmt, self.trace).filter(|_| piece::is_long(code))?;
        // The launch checks the addresses that it passes, and not those that a stage has made.
        let uses = self.analysis.body(code);
        let is_sent = |id: SymbolId| {
            let is_own = self.scope.iter().any(|name| name.symbol() == id);
            !self.unit.holds_addresses(&self.unit[id].ty)
                || !(is_own || self.uses.of(id).modified())
        };
        let can_check = chain.checks.is_empty()
            || (chain.checks.iter().flatten().all(|&id| uses.mentions(id))
                && uses.variables.keys().all(|&id| is_sent(id)));
        if !can_check || shape::contains(chain.body, Work::binds_to_team) {
            return None;
        }
        self.check_unseen(code, place)?;
        let mut work = Work { team: Some(Team::default()), ..chain.work(self.trace) };
        if let WorkKind::Loops(nest) = &mut work.kind {
            nest.over_threads = true;
        }
        let mut out = Vec::new();
        let piece = self.add(
            Kind::Parallel,
            Stmt::new(StmtKind::Work(Box::new(work)), stmt.span),
            &mut out,
        );
        (piece.is_wide, piece.setting.checks) = (true, chain.checks);
        Some(out)
    }

    fn work(&mut self, work: &Work, stmt: &Stmt, place: Place) -> Option<Vec<Stage>> {
        let mut out = Vec::new();
        let is_ours = work.team.is_none() && work.is_divided() && place.in_threads;
        if is_ours || (work.is_over_teams() && place.in_teams) {
            if is_ours {
                self.check_unseen(&work.body, Place { in_threads: false, ..place })?;
            }
            let mut own = Box::new(Work { waits: false, ..work.clone() });
            if is_ours {
                own.sharing.copies.extend(self.reductions_by_hand(work));
            }
            let piece = self.add(Kind::Shared, Stmt::new(StmtKind::Work(own), stmt.span), &mut out);
            piece.is_wide = piece::is_wide(work);
        } else if work.is_over_teams() && !place.is_replicated() {
            // The region has one team, whose loop may have a league of its own.
            let own = StmtKind::Work(Box::new(Work { starts_teams: true, ..work.clone() }));
            let piece = self.add(Kind::Parallel, Stmt::new(own, stmt.span), &mut out);
            (piece.is_wide, piece.is_league) = (true, true);
        } else if work.kind == WorkKind::Barrier {
            self.remarks.pop_if(|note| note.span == stmt.span);
        } else {
            out = self.construct(work, place)?;
        }
        Some(out)
    }

    /// A construct that does no more than start teams or threads, choose one, and make copies.
    fn construct(&mut self, work: &Work, mut place: Place) -> Option<Vec<Stage>> {
        let is_plain = matches!(work.kind, WorkKind::Block | WorkKind::Group | WorkKind::Portioned)
            && !matches!(work.runners, Runners::Numbered(Some(_)))
            && !(work.is_task || work.is_refused || work.sharing.copies_unlisted())
            && work.team.as_ref().is_none_or(|team| self.is_open_team(team));
        if !is_plain || (work.team.is_some() && place.in_threads) {
            return None;
        }
        place.in_teams = (place.in_teams || work.starts_teams) && work.kind != WorkKind::Portioned;
        place.in_threads =
            (place.in_threads || work.team.is_some()) && work.runners == Runners::All;
        let copies = self.needed_copies(work);
        let (first, outer) = (self.pieces.len(), self.scope.len());
        self.scope.extend(copies.iter().filter_map(|copy| {
            let name = if copy.kind == CopyKind::Private { Name::Private } else { Name::Linked };
            copy.item.root().map(name)
        }));
        let out = self.block(&work.body, place)?;
        let keeps = self.settle_copies(&copies, first, place)?;
        self.scope.truncate(outer);
        if work.starts_teams || work.team.is_some() {
            for piece in self.pieces[first..].iter_mut().filter(|it| it.kind == Kind::Shared) {
                let (starts_teams, team) = (work.team.is_none(), work.team.clone());
                piece.wrap(Work { starts_teams, team, ..Work::default() });
                (piece.kind, piece.is_league) = (Kind::Parallel, starts_teams);
            }
        }
        Some([keeps, out].concat())
    }

    /// Its size is not asked for, and each stage can test its condition again.
    fn is_open_team(&self, team: &Team) -> bool {
        team.threads.is_none() && team.condition.as_ref().is_none_or(|it| self.is_steady(it))
    }
}

/// A test that only stops the program costs no launch, if the host can make it.
fn is_check(stmt: &Stmt, stages: &[Stage]) -> bool {
    let is_stop = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Stop { .. });
    let is_last_word = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Print(it) if it.is_last);
    matches!(stages, [Stage::If { condition: Decision::Known(_), .. }])
        && stmt.blocks().into_iter().flatten().all(|it| is_stop(it) || is_last_word(it))
        && visit::any_stmt(std::slice::from_ref(stmt), &is_stop)
}
