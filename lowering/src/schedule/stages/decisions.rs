//! The values that the host branches and counts on, which must be the device's.

use std::collections::BTreeSet;

use rex_ir::plan::{Decision, Keeping, Stage, Way, Writers};
use rex_ir::{
    Access, Expr, ExprKind, Indirection, Span, Stmt, StmtKind, Storage, Subscript, SymbolId, Type,
    visit,
};

use super::cut::Place;
use super::piece::Kind;
use super::{Cutter, Name};
use crate::analysis::Usage;
use crate::shape;

/// From the best to the worst for the host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// The device gets its value from the host.
    Host,
    /// It is mapped and never written, so the host has its value unless it was present.
    Mapped,
    /// Only the device has it, and it does not change.
    Device,
    Changing,
}

impl Cutter<'_> {
    fn source(&self, id: SymbolId, usage: &Usage) -> Source {
        let symbol = &self.unit[id];
        match self.scope.iter().rfind(|name| name.symbol() == id) {
            Some(Name::Counter(_)) => return Source::Host,
            Some(Name::Constant(..)) => return Source::Device,
            Some(Name::Private(_) | Name::Linked(_)) => return Source::Changing,
            None if matches!(symbol.storage, Storage::Constant(_)) => return Source::Host,
            None => {}
        }
        let is_changed = self.uses.of(id).modified();
        let is_view = symbol.indirection == Indirection::Pointer;
        let reads_data = if is_view {
            matches!(symbol.ty.element(), Type::Record(_))
        } else {
            usage.access > Access::None
        };
        if symbol.attributes.volatile || usage.pointee > Access::None || (is_view && is_changed) {
            Source::Changing
        } else if !reads_data && self.rules.is_captured(id) {
            // Bounds travel by value.
            Source::Host
        } else if self.rules.is_copied(id) && !is_view {
            if is_changed { Source::Changing } else { Source::Host }
        } else if is_changed || self.memory.writers(id) != Writers::Nobody {
            Source::Changing
        } else if matches!(symbol.storage, Storage::Global(_))
            || self.rules.on_device(id).next().is_some()
        {
            Source::Device
        } else {
            Source::Mapped
        }
    }

    fn sources(&self, value: &Expr) -> Vec<(SymbolId, Source)> {
        let uses = self.analysis.exprs([value]);
        let mut all =
            Vec::from_iter(uses.variables.iter().map(|(&id, it)| (id, self.source(id, it))));
        if !uses.is_pure() || value.kind == ExprKind::Host {
            all.push((self.decisions, Source::Changing));
        }
        all
    }

    /// Whether it has one value for as long as the current pass of the host's loops lasts.
    pub(super) fn is_steady(&self, value: &Expr) -> bool {
        self.sources(value).iter().all(|it| it.1 < Source::Changing)
    }

    /// The variables of some values that the host has unless they were on the device already.
    pub(super) fn mapped_in<'e>(
        &self,
        values: impl Iterator<Item = &'e Expr>,
    ) -> BTreeSet<SymbolId> {
        let sources = values.flat_map(|value| self.sources(value));
        sources.filter(|it| it.1 == Source::Mapped).map(|it| it.0).collect()
    }

    pub(super) fn is_known(&self, value: &Expr) -> bool {
        self.unit.can_spell(value) && self.sources(value).iter().all(|it| it.1 == Source::Host)
    }

    /// Adds what the host needs to get a condition, or else an integer.
    pub(super) fn decide(
        &mut self,
        value: &Expr,
        is_condition: bool,
        place: Place,
        out: &mut Vec<Stage>,
    ) -> Option<Decision> {
        if self.is_known(value) {
            return Some(Decision::Known(value.clone()));
        }
        let (at, sources) = (self.decided, self.sources(value));
        self.decided += 1;
        if !self.unit.can_spell(value) || sources.iter().any(|it| it.1 > Source::Mapped) {
            self.serial(self.store(value, is_condition, at), place, out)?;
            return Some(Decision::Left(at));
        }
        for id in self.mapped_in([value].into_iter()) {
            if !self.held.contains(&(id, Way::Consult)) {
                self.held.push((id, Way::Consult));
            }
        }
        Some(Decision::Checked(value.clone(), at))
    }

    /// The statement by which a stage leaves a decision.
    fn store(&self, value: &Expr, is_condition: bool, at: usize) -> Stmt {
        let span = value.span;
        let number = |value: usize| Expr::integer(value as i128, Type::INT, span);
        let base = Box::new(shape::variable(self.decisions, self.unit, span));
        let subscripts = vec![Subscript::Index(number(at))];
        let target = Expr::new(ExprKind::Index { base, subscripts }, Type::LONG, span);
        let assign = |value| Stmt::new(StmtKind::Assign { target: target.clone(), value }, span);
        if !is_condition {
            return assign(value.clone());
        }
        let [then, otherwise] = [1, 0].map(|truth| vec![assign(number(truth))]);
        Stmt::new(StmtKind::If { condition: value.clone(), then, otherwise }, span)
    }

    /// Makes room for the decisions, and adds the stages that make those which the host may not.
    pub(super) fn provide_decisions(&mut self, stages: &mut Vec<Stage>, span: Span) {
        if self.decided == 0 {
            return;
        }
        self.foresee(stages);
        for piece in &mut self.pieces {
            piece.setting.kept.insert(self.decisions, Keeping::Slot(0));
        }
        let bytes = Expr::integer(8 * self.decided as i128, Type::LONG, span);
        stages.insert(0, Stage::Keep { slot: 0, bytes });
    }

    /// One stage makes the checked decisions of a list, up to where control may leave that.
    fn foresee(&mut self, stages: &mut Vec<Stage>) {
        let mut rest = std::mem::take(stages);
        while !rest.is_empty() {
            let end = rest.iter().position(|it| self.may_leave(it)).map_or(rest.len(), |at| at + 1);
            let mut run = Vec::from_iter(rest.drain(..end));
            let code = self.mirror(&mut run);
            if let Some(span) = code.first().map(|first| first.span) {
                let mut launch = Vec::new();
                self.remarks.clear();
                self.add(Kind::Serial, Stmt::new(StmtKind::Block(code), span), &mut launch);
                stages.push(Stage::Unsure(launch));
            }
            stages.append(&mut run);
        }
    }

    /// Code that makes the checked decisions of some stages, each only where they would.
    fn mirror(&mut self, stages: &mut [Stage]) -> Vec<Stmt> {
        let mut code = Vec::new();
        for stage in stages {
            let (is_branch, may_leave) = (matches!(stage, Stage::If { .. }), self.may_leave(stage));
            for decision in stage.decisions() {
                if let Decision::Checked(value, at) = decision {
                    code.push(self.store(value, is_branch, *at));
                }
            }
            match stage {
                Stage::If {
                    condition: Decision::Known(it) | Decision::Checked(it, _),
                    then,
                    otherwise,
                } if !may_leave => {
                    let (then, otherwise) = (self.mirror(then), self.mirror(otherwise));
                    if !then.is_empty() || !otherwise.is_empty() {
                        let kind = StmtKind::If { condition: it.clone(), then, otherwise };
                        code.push(Stmt::new(kind, it.span));
                    }
                }
                Stage::Count { variable, body, .. } => {
                    self.scope.push(Name::Counter(*variable));
                    self.foresee(body);
                    self.scope.pop();
                }
                _ => stage.blocks_mut().into_iter().for_each(|block| self.foresee(block)),
            }
        }
        code
    }

    fn may_leave(&self, stage: &Stage) -> bool {
        let is_stop = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Stop { .. });
        Stage::all([stage]).into_iter().any(|stage| match stage {
            Stage::Launch { kernel, .. } => visit::any_stmt(&self.pieces[*kernel].body, &is_stop),
            _ => matches!(stage, Stage::Break | Stage::Continue),
        })
    }
}
