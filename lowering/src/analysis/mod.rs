//! The one analysis of aliases and effects, which every shortcut asks.
//!
//! One [`walk`] knows what each form of code does. It sums up which names the code uses, as
//! [`Uses`], and lists what it does to storage, as [`facts`]. [`Memory`] resolves the facts of a
//! kernel and of all that it calls, and says "may" of whatever it cannot follow. [`host`] answers for
//! the code around the regions.

pub mod dependence;
mod facts;
mod failure;
mod first_use;
mod host;
pub mod locality;
mod memory;
mod picks;
mod place;
mod reach;
mod totals;
mod uses;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{Expr, Linkage, Procedure, ProcedureId, Stmt, SymbolId, Unit};

use crate::Options;
use facts::{Action, Fact};
pub use facts::{Path, Root};
pub use failure::has_safe_bounds;
pub use first_use::{FirstUse, FirstUses};
pub use host::{Ending, Liveness, Readers, Side, claims, footprints, traits, waits};
pub use memory::{Checks, Memory, Touched};
pub use picks::Picks;
pub use place::Place;
pub use reach::Reach;
pub use totals::only_updated;
pub use uses::{Usage, Uses};
use walk::Walk;
pub use walk::bounds;

/// A unit, with what each of its procedures does.
pub struct Analysis<'a> {
    pub unit: &'a Unit,
    pub options: Options,
    pub host: Liveness<'a>,
    procedures: Vec<Uses>,
    facts: Vec<BTreeSet<Fact>>,
    /// See [`first_use::of_dummies`].
    dummies: BTreeMap<SymbolId, FirstUse>,
}

impl<'a> Analysis<'a> {
    pub fn new(unit: &'a Unit, options: Options) -> Self {
        let is_wild = !unit.imports_are_plain;
        let unknown = Uses {
            binds_to_team: is_wild,
            calls_unknown: is_wild,
            communicates: is_wild,
            has_effects: true,
            ..Uses::default()
        };
        let start = |procedure: &Procedure| match procedure.linkage {
            Linkage::Imported => unknown.clone(),
            _ => Uses::default(),
        };
        let procedures = unit.procedures.iter().map(start).collect();
        let host = Liveness::new(&unit.host_flow);
        let mut analysis =
            Self { unit, options, host, procedures, facts: Vec::new(), dummies: BTreeMap::new() };
        // Summaries only grow, so this ends, also when procedures call each other.
        while analysis.grow() {}
        let anything =
            [Action::Write].into_iter().chain(is_wild.then_some(Action::SynchroniseUnseen));
        let anything = anything.map(|action| Fact::Access(Root::Unknown.into(), action));
        let facts = |procedure: &Procedure| match procedure.linkage {
            Linkage::Imported => anything.clone().chain([Fact::DropsConst]).collect(),
            _ => Walk::recording(&analysis, |walk| walk.block(&procedure.body)).1,
        };
        analysis.facts = unit.procedures.iter().map(facts).collect();
        while analysis.trace_dummies() {}
        analysis
    }

    fn trace_dummies(&mut self) -> bool {
        let before = self.dummies.len();
        for procedure in &self.unit.procedures {
            let found = first_use::of_dummies(procedure, self);
            self.dummies.extend(found);
        }
        self.dummies.len() != before
    }

    fn grow(&mut self) -> bool {
        let mut grew = false;
        for (index, procedure) in self.unit.procedures.iter().enumerate() {
            let mut uses = self.procedures[index].clone();
            uses.merge(&self.body(&procedure.body));
            let declared = procedure.arguments.iter().chain(&procedure.result);
            let bounds = declared.flat_map(|&id| walk::bounds(&self.unit[id].ty));
            uses.fields.merge(&self.exprs(bounds).fields);
            grew |= uses != self.procedures[index];
            self.procedures[index] = uses;
        }
        grew
    }

    pub fn procedure(&self, id: ProcedureId) -> &Uses {
        &self.procedures[id.index()]
    }

    /// The procedures that a declared reduction or the bound of a dummy calls.
    pub fn called_outside_statements(&self) -> BTreeSet<ProcedureId> {
        let unit = self.unit;
        let dummies = unit.procedures.iter().flat_map(|it| it.arguments.iter().chain(&it.result));
        let bounds = self.exprs(dummies.flat_map(|&id| walk::bounds(&unit[id].ty)));
        let reducers = unit.reducers.iter().flat_map(|it| [&it.combiner, &it.initializer]);
        reducers.flat_map(|body| self.body(body).calls).chain(bounds.calls).collect()
    }

    pub fn body(&self, body: &[Stmt]) -> Uses {
        Walk::summing(self, |walk| walk.block(body))
    }

    pub fn region(&self, work: &rex_ir::Work) -> Uses {
        Walk::summing(self, |walk| walk.region(work))
    }

    pub fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Uses {
        Walk::summing(self, |walk| exprs.into_iter().for_each(|expr| walk.value(expr)))
    }
}
