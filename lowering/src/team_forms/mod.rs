//! Lets a procedure that a team's sequential code calls use the team's threads.
//!
//! Such a procedure gets a second, [team form](Form::Team). The whole block enters that, and it is
//! lowered as a team's sequential code is. Any other call reaches the plain form, whose `parallel`
//! has one thread. So does a call that the block cannot make together, as that is always right.

mod arguments;
mod calls;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::Kernel;
use rex_ir::{
    Expr, Form, Indirection, Intent, Linkage, Procedure, ProcedureId, Stmt, StmtKind, Storage,
    Symbol, SymbolId, Type, Unit, Work, WorkKind, visit,
};

use crate::analysis::Analysis;
use crate::{Options, device, shape};
pub use calls::starts_team;

/// The team form of each procedure that has been asked for one.
#[derive(Default)]
pub struct TeamForms(BTreeMap<ProcedureId, Option<ProcedureId>>);

impl TeamForms {
    /// Adds team forms to a unit whose procedures are through the door.
    pub fn add(unit: &mut Unit, options: Options) -> Self {
        let mut forms = Self::default();
        for index in (0..unit.procedures.len() as u32).filter(|_| options.optimize) {
            forms.make(ProcedureId(index), unit);
        }
        forms
    }

    /// Makes the calls in a region's sequential code with the whole block.
    pub fn call_in(&self, region: &mut Work, unit: &mut Unit) {
        let is_sequential = shape::is_sequential(region) || region.only_copies();
        if is_sequential && self.0.values().any(Option::is_some) && suits_block(&region.body, unit)
        {
            calls::rewire(&mut region.body, unit, &mut |id, _| self.0.get(&id).copied().flatten());
        }
    }

    fn make(&mut self, id: ProcedureId, unit: &mut Unit) -> Option<ProcedureId> {
        if let Some(&known) = self.0.get(&id) {
            return known;
        }
        // A recursive call stays a plain one, as a block has each variable of a team form once.
        self.0.insert(id, None);
        let form = self.team_form(id, unit).map(|form| unit.add_procedure(form));
        self.0.insert(id, form);
        form
    }

    fn team_form(&mut self, id: ProcedureId, unit: &mut Unit) -> Option<Procedure> {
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
        if (linkage == Linkage::Imported && is_missing) || !suits_team(plain, unit) {
            return None;
        }
        let mut form =
            Procedure { name, heading, linkage, form: Form::Team { of: id }, ..plain.clone() };
        if linkage == Linkage::Imported {
            return Some(form);
        }
        calls::rewire(&mut form.body, unit, &mut |callee, unit| self.make(callee, unit));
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
                && !(symbol.ty.rank() > 0 && symbol.indirection == Indirection::Direct)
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

/// The internal procedures that are left over, as only their other form is called. `called` are
/// those that the kernels reach.
pub fn uncalled(
    mut called: BTreeSet<ProcedureId>,
    kernels: &[Kernel],
    analysis: &Analysis,
) -> BTreeSet<ProcedureId> {
    let unit = analysis.unit;
    let all = || (0..unit.procedures.len() as u32).map(ProcedureId);
    let forms = all().filter_map(|id| Some([id, unit[id].plain_form()?])).flatten();
    let mut doubled: BTreeSet<_> = forms.collect();
    doubled.extend(all().filter(|id| {
        matches!(unit[*id].form, Form::Offered { .. }) && unit[*id].heading.is_none()
    }));
    doubled.extend(doubled.clone().iter().flat_map(|id| &analysis.procedure(*id).calls));
    // The text of a hand-tuned kernel may name any plain form.
    let is_tuned = kernels.iter().any(|kernel| kernel.is_tuned);
    let is_root = |id: &ProcedureId| {
        let is_plain = unit[*id].plain_form().is_none();
        let has_text = unit[*id].heading.is_some() || unit[*id].form == Form::Plain;
        match unit[*id].linkage {
            Linkage::Internal => !doubled.contains(id) || (is_tuned && is_plain && has_text),
            Linkage::Exported => true,
            Linkage::Imported => is_plain,
        }
    };
    for id in all().filter(is_root).chain(analysis.called_outside_statements()) {
        called.extend(analysis.procedure(id).calls.iter().chain([&id]));
    }
    &doubled - &called
}
