//! What lowering decided. Backends print it without further analysis.

mod component;
mod contract;
mod data;
mod fallback;
mod host;
mod kernel;
mod pick;
mod size;
mod stage;
mod step;
mod validate;

pub use component::*;
pub use contract::*;
pub use data::*;
pub use fallback::*;
pub use host::*;
pub use kernel::*;
pub use pick::*;
pub use size::*;
pub use stage::*;
pub use step::*;
pub use validate::validate;

use std::collections::BTreeSet;

use crate::{Linkage, ProcedureId, Stmt, StmtKind, Unit, visit};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The unit, with the constructs in its procedures lowered. Its regions are unchanged.
    pub unit: Unit,
    /// An identifier that is this file's alone, and the same in every checkout.
    pub tag: String,
    /// A procedure that other files may call needs something of the kernel that calls it: its
    /// team, its geometry, its device's number, or a heap.
    pub exports_need_launch: bool,
    /// Its kernels need the host's memory to be theirs too.
    pub shares_memory: bool,
    /// The procedures that are handed what is left of their caller's [`Parameter::Room`].
    pub room_takers: BTreeSet<ProcedureId>,
    /// The procedures that nothing calls any more in one of their two forms.
    pub uncalled: BTreeSet<ProcedureId>,
    pub summaries: crate::host_flow::Exchange,
    pub promises: crate::host_flow::Promises,
    pub kernels: Vec<Kernel>,
    /// One for each region that was not refused.
    pub operations: Vec<Operation>,
    /// Each operation belongs to one. They are in the order of their directives.
    pub sites: Vec<Site>,
    pub departures: Vec<Departure>,
    /// At most one for each point, in the order of those.
    pub insertions: Vec<Insertion>,
    /// The indices of the [`crate::HostText::inquiries`] that give way to their answers: those in
    /// a translated region that are spelled out on one line.
    pub answered: Vec<usize>,
    /// For the procedures of [`Unit::host_side`].
    pub rewrites: Vec<Rewrite>,
}

impl Plan {
    /// The device variable that holds the identities of [`Unit::targets`].
    pub fn table_of_targets(&self) -> String {
        format!("rex_targets_{}", self.tag)
    }

    /// The team forms that it calls in other files, if those are not known to have them.
    pub fn optional_imports(&self) -> impl Iterator<Item = ProcedureId> {
        let unit = &self.unit;
        (0..unit.procedures.len() as u32).map(ProcedureId).filter(|&id| {
            unit.team_exports.is_none()
                && unit[id].linkage == Linkage::Imported
                && unit[id].plain_form().is_some()
                && !self.uncalled.contains(&id)
        })
    }

    /// Whether any of its code declares a variable in [`Place::Shared`].
    pub fn uses_shared_memory(&self) -> bool {
        let declares = |stmt: &Stmt| {
            let StmtKind::Step(step) = &stmt.kind else { return false };
            match &step.kind {
                StepKind::TeamVariable { place, .. } => *place == Place::Shared,
                StepKind::Copies(all) => all.copies.iter().any(|copy| copy.place == Place::Shared),
                _ => false,
            }
        };
        let procedures = self.unit.procedures.iter().map(|procedure| &procedure.body);
        let mut bodies = self.kernels.iter().map(|kernel| &kernel.body).chain(procedures);
        bodies.any(|body| visit::any_stmt(body, &declares))
            || self.kernels.iter().any(Kernel::has_team_room)
    }
}
