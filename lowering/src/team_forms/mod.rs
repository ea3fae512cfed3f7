//! Lets a procedure that a team's sequential code calls use the team's threads.
//!
//! Such a procedure gets a second, [team form](Form::Team). The whole block enters that, and it is
//! lowered as a team's sequential code is. Any other call reaches the plain form, whose `parallel`
//! has one thread. So does a call that the block cannot make together, as that is always right.

mod arguments;
mod calls;
mod guide;
mod leftovers;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{
    Expr, Form, Indirection, Intent, Linkage, Pieces, Procedure, ProcedureId, Span, Stmt, StmtKind,
    Storage, Symbol, SymbolId, Type, Unit, Work, WorkKind, visit,
};

use crate::analysis::{Analysis, Uses};
use crate::offload::Compute;
use crate::schedule::calls::{Called, Verdict};
use crate::{Options, api, device, shape};
pub use guide::loops_of_call;
pub use leftovers::uncalled;

pub struct TeamForms {
    options: Options,
    /// The team form of each procedure that has been asked for one.
    forms: BTreeMap<ProcedureId, Option<ProcedureId>>,
    /// The procedures whose directives ask for threads, with those that call them. The others get
    /// a team form only where the scheduler wants one.
    asked: BTreeSet<ProcedureId>,
    /// The procedures in which it has found loops for a team, with those that call them.
    offered: BTreeSet<ProcedureId>,
    called: Called,
}

impl TeamForms {
    /// Adds team forms to a unit whose procedures are through the door.
    pub fn add(unit: &mut Unit, options: Options) -> Self {
        let (forms, asked, offered, called) = Default::default();
        let mut this = Self { options, forms, asked, offered, called };
        let all = (0..unit.procedures.len() as u32).map(ProcedureId);
        let able =
            Vec::from_iter(all.filter(|&id| options.optimize && heading(id, unit).is_some()));
        if able.is_empty() {
            return this;
        }
        let analysis = Analysis::new(unit, options);
        let has_loops = |&id: &ProcedureId| {
            visit::any_stmt(&unit[id].body, &|it| matches!(it.kind, StmtKind::Loop(_)))
        };
        this.called = Called::find(able.iter().copied().filter(has_loops).collect(), &analysis);
        let with_callers = |has: &dyn Fn(&ProcedureId) -> bool| {
            let mut found = BTreeSet::from_iter(able.iter().copied().filter(has));
            loop {
                let calls_one = |stmt: &Stmt| calls::any(stmt, |id| found.contains(&id));
                let is_new = |id: &ProcedureId| {
                    !found.contains(id) && visit::any_stmt(&unit[*id].body, &calls_one)
                };
                match Vec::from_iter(able.iter().copied().filter(is_new)) {
                    more if more.is_empty() => return found,
                    more => found.extend(more),
                }
            }
        };
        this.offered = with_callers(&|id| this.called.procedures.contains_key(id));
        this.asked = with_callers(&|id| {
            unit[*id].linkage == Linkage::Imported
                || !shape::outermost_teams(&unit[*id].body).is_empty()
                || this.called.procedures.get(id).is_some_and(|it| it.is_asked)
        });
        this.asked.clone().into_iter().for_each(|id| _ = this.make(id, unit));
        this
    }

    /// Whether a statement itself calls a procedure that is known to start a team.
    pub fn starts_team(&self, stmt: &Stmt, unit: &Unit) -> bool {
        calls::any(stmt, |id| {
            self.asked.contains(&id)
                && self.forms.get(&id).is_some_and(Option::is_some)
                && (unit[id].linkage != Linkage::Imported || unit.team_exports.is_some())
        })
    }

    /// Makes the calls in a region's sequential code with the whole block.
    pub fn call_in(&mut self, Compute { launch, work: region }: &mut Compute, unit: &mut Unit) {
        if (self.asked.is_empty() && self.offered.is_empty()) || !suits_block(&region.body, unit) {
            return;
        }
        let is_offered = |stmt: &Stmt| {
            calls::any(stmt, |id| self.offered.contains(&id) && !self.asked.contains(&id))
        };
        let mut teams = region.clone();
        let is_open = launch.league && launch.num_teams.is_none() && launch.teams_if.is_none();
        if is_open {
            leave_to_teams(&mut teams);
        }
        let verdict =
            match shape::is_sequential(&teams) && visit::any_stmt(&region.body, &is_offered) {
                true => self.called.judge(region, &Analysis::new(unit, self.options)),
                false => Verdict::Alone,
            };
        if let Verdict::Together(kept) = verdict {
            self.rewire(&mut teams.body, Some(&kept), unit);
            if shape::contains(&teams.body, is_call) {
                return *region = teams;
            }
        }
        if shape::is_sequential(region) {
            self.rewire(&mut region.body, None, unit);
        }
    }

    /// With `kept`, also the calls that only the scheduler wants, outside the loops that start there.
    fn rewire(&mut self, body: &mut Vec<Stmt>, kept: Option<&BTreeSet<Span>>, unit: &mut Unit) {
        calls::rewire(body, &mut Vec::new(), unit, &mut |id, around, unit| {
            let is_free = kept.is_some_and(|kept| !around.iter().any(|span| kept.contains(span)));
            (self.asked.contains(&id) || (is_free && self.offered.contains(&id)))
                .then(|| self.make(id, unit))?
        });
    }

    fn make(&mut self, id: ProcedureId, unit: &mut Unit) -> Option<ProcedureId> {
        if let Some(&known) = self.forms.get(&id) {
            return known;
        }
        // A recursive call stays a plain one, as a block has each variable of a team form once.
        self.forms.insert(id, None);
        let form = self.team_form(id, unit).map(|form| unit.add_procedure(form));
        self.forms.insert(id, form);
        form
    }

    fn team_form(&mut self, id: ProcedureId, unit: &mut Unit) -> Option<Procedure> {
        let (plain, (name, heading, linkage)) = (&unit[id], heading(id, unit)?);
        let mut form =
            Procedure { name, heading, linkage, form: Form::Team { of: id }, ..plain.clone() };
        if linkage == Linkage::Imported {
            return Some(form);
        }
        if let Some(widened) = self.called.procedures.get(&id) {
            form.body.clone_from(&widened.body);
        }
        self.rewire(&mut form.body, Some(&BTreeSet::new()), unit);
        if shape::outermost_teams(&form.body).is_empty() {
            return None;
        }
        device::separate_counters_in(&mut form.body, unit);
        if let Some(result) = form.result {
            form.result = Some(declare_result(&mut form.body, result, unit));
        }
        Some(form)
    }
}

/// The name, heading and linkage of a procedure's team form, if it can have one.
fn heading(id: ProcedureId, unit: &Unit) -> Option<(String, Option<Pieces>, Linkage)> {
    let plain = &unit[id];
    let (name, heading, linkage) = match (&plain.form, &plain.heading, plain.linkage) {
        (Form::Offered { name, heading }, _, linkage) => {
            (name.clone(), Some(heading.clone()), linkage)
        }
        (_, None, Linkage::Imported) => {
            (rex_ir::team_form_name(&plain.name), None, Linkage::Imported)
        }
        (_, None, _) => (format!("{}_team", plain.name), None, Linkage::Internal),
        (_, Some(_), _) => return None,
    };
    let is_missing = unit.team_exports.as_ref().is_some_and(|all| !all.contains(&name));
    (!(linkage == Linkage::Imported && is_missing) && suits_team(plain, unit))
        .then_some((name, heading, linkage))
}

/// Gives each iteration of a region's one loop a team, in the place of a thread.
fn leave_to_teams(work: &mut Work) {
    if let (Some(team), WorkKind::Loops(nest)) = (&work.team, &mut work.kind) {
        if nest.over_teams && team.threads.is_none() && team.condition.is_none() {
            (work.team, work.waits, nest.over_threads) = (None, false, false);
        }
    } else if work.team.is_none()
        && work.loops().is_none()
        && shape::sole(&work.body, &mut Vec::new()).is_some()
    {
        for stmt in &mut work.body {
            if let StmtKind::Work(inner) = &mut stmt.kind {
                leave_to_teams(inner);
            }
        }
    }
}

/// Whether each thread can have the procedure's dummies and result for itself.
fn suits_team(procedure: &Procedure, unit: &Unit) -> bool {
    let is_copied_on_entry = |id: &SymbolId| {
        let dummy = &unit[*id];
        dummy.storage == Storage::Argument(Intent::Value)
            && (dummy.attributes.optional || matches!(dummy.ty, Type::Character { .. }))
    };
    !procedure.declared_in_text
        && !procedure.elemental
        && procedure.result.is_none_or(|result| unit.is_plain_scalar(result))
        && !procedure.arguments.iter().any(is_copied_on_entry)
        && suits_block(&procedure.body, unit)
}

/// Whether code has nothing that is refused in the sequential code of a team with many threads.
fn suits_block(body: &[Stmt], unit: &Unit) -> bool {
    !visit::any_stmt(body, &|stmt| match &stmt.kind {
        StmtKind::Select { selector, .. } => matches!(selector.ty, Type::Character { .. }),
        StmtKind::Declare { symbol, .. } => {
            let symbol = &unit[*symbol];
            shape::is_sized_at_run_time(symbol, unit)
                && symbol.ty.rank() == 0
                && symbol.indirection == Indirection::Direct
        }
        _ => false,
    })
}

/// Makes a function's result a variable of the team, whose value each thread returns. The symbol
/// that takes its place only gives the type.
fn declare_result(body: &mut Vec<Stmt>, result: SymbolId, unit: &mut Unit) -> SymbolId {
    fn give(body: &mut [Stmt], value: &Expr) {
        for stmt in body {
            if let StmtKind::Return(none @ None) = &mut stmt.kind {
                *none = Some(value.clone());
            }
            stmt.blocks_mut().into_iter().for_each(|block| give(block, value));
        }
    }
    let span = unit[result].span;
    let declare = StmtKind::Declare { symbol: result, initializer: None, constant: false };
    body.insert(0, Stmt::new(declare, span));
    if !matches!(body.last(), Some(Stmt { kind: StmtKind::Return(_), .. })) {
        body.push(Stmt::new(StmtKind::Return(None), span));
    }
    give(body, &shape::variable(result, unit, span));
    unit.add_symbol(Symbol::local("rex_result", unit[result].ty.clone(), span))
}

pub fn is_call(work: &Work) -> bool {
    work.kind == WorkKind::Call
}

/// Whether a region can tell its geometry, or has a team call that cannot be a launch of its own.
/// `uses` are the region's.
pub fn hinders_cut(region: &Work, uses: &Uses, analysis: &Analysis) -> bool {
    // A result is in a variable of each thread, which would not outlast the launch.
    fn drop_subroutine_calls(body: &mut Vec<Stmt>) {
        let has_result =
            |work: &Work| work.body.iter().any(|it| matches!(it.kind, StmtKind::Assign { .. }));
        body.retain(|stmt| {
            shape::as_work(stmt).is_none_or(|work| !is_call(work) || has_result(work))
        });
        body.iter_mut().flat_map(Stmt::blocks_mut).for_each(drop_subroutine_calls);
    }
    if !uses.observes_geometry() {
        return false;
    }
    let mut rest = region.body.clone();
    drop_subroutine_calls(&mut rest);
    uses.calls_unknown
        || uses.api.keys().any(|name| api::observes_geometry(name))
        || analysis.body(&rest).observes_geometry()
}
