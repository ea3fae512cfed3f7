//! Where a thread's arrays go that are too large for a frame, or whose size is known only at run
//! time, and how much of the stack and the heap a launch needs for them.
//!
//! The amounts are estimates, from the host's values. An array that does not fit the stack goes on
//! the heap, and a kernel that exhausts the heap stops. So an error here never costs a result.

mod allocating;
mod allocations;
pub mod frame;
mod passes;
mod range;
mod scope;
pub mod slices;
mod storage;
pub mod unrolling;
mod walk;
mod warnings;

use std::collections::BTreeSet;

use rex_ir::plan::{Demand, Kernel, Parameter, Size};
use rex_ir::{Diagnostic, Linkage, ProcedureId, Stmt, Unit, visit};

use crate::analysis::Analysis;
use crate::shape;
use walk::Account;

/// What procedures need, given their lowered bodies.
pub struct PrivateMemory<'a> {
    unit: &'a Unit,
    bodies: &'a [Vec<Stmt>],
    /// Those that are handed their caller's room.
    pub takers: BTreeSet<ProcedureId>,
    /// Those that take any storage outside their frames.
    allocators: BTreeSet<ProcedureId>,
    /// What each has in fixed shared memory.
    shared_bytes: Vec<u64>,
    optimize: bool,
}

impl<'a> PrivateMemory<'a> {
    pub fn new(analysis: &Analysis<'a>, bodies: &'a [Vec<Stmt>], shared_bytes: Vec<u64>) -> Self {
        let unit = analysis.unit;
        // There may be no room to pass on to these.
        let out_of_reach = analysis.called_outside_statements();
        let can_take = |id: &ProcedureId| {
            let procedure = &unit[*id];
            let is_text = procedure.heading.is_some() || procedure.declared_in_text;
            procedure.linkage == Linkage::Internal && !is_text && !out_of_reach.contains(id)
        };
        let has_arrays = |id: &ProcedureId| {
            visit::any_stmt(&bodies[id.index()], &|stmt| {
                let packs = |call| storage::packed(call, unit).next().is_some();
                let is_own = |call: storage::Call| unit[call.0].plain_form().is_none();
                // Hand-tuned kernels call the procedure, so a slice does not change its parameters.
                let whole = shape::declared(stmt).and_then(|id| unit[id].attributes.slice_of);
                storage::has_blocks(stmt, unit)
                    || storage::variables(stmt, unit).iter().any(|it| !it.is_shared)
                    || whole.is_some_and(|id| shape::is_sized_at_run_time(&unit[id], unit))
                    || storage::calls(stmt).into_iter().any(|call| is_own(call) && packs(call))
            })
        };
        let allocates = |id: &ProcedureId| {
            has_arrays(id)
                || unit[*id].plain_form().is_some()
                || visit::any_stmt(&bodies[id.index()], &|stmt| {
                    storage::allocates(stmt) || storage::text_bytes(stmt).is_some()
                })
                || visit::any_stmt(&bodies[id.index()], &|it| {
                    storage::copies_components(it).is_some()
                })
                || storage::result(*id, unit).is_some()
        };
        let all = (0..unit.procedures.len() as u32).map(ProcedureId);
        let with_callers = |direct: BTreeSet<ProcedureId>| {
            all.clone().filter(move |id| {
                direct.contains(id) || !analysis.procedure(*id).calls.is_disjoint(&direct)
            })
        };
        let takers = with_callers(all.clone().filter(can_take).filter(has_arrays).collect());
        let takers = takers.filter(can_take).collect();
        let allocators = with_callers(all.clone().filter(allocates).collect()).collect();
        Self { unit, bodies, takers, allocators, shared_bytes, optimize: analysis.options.optimize }
    }

    /// What some procedures have in fixed shared memory. Other files' count once.
    pub fn fixed_shared_bytes(&self, calls: &BTreeSet<ProcedureId>) -> u64 {
        let (imported, own): (Vec<_>, Vec<_>) =
            calls.iter().partition(|id| self.unit[**id].linkage == Linkage::Imported);
        let bytes = |id: ProcedureId| self.shared_bytes[id.index()];
        own.into_iter().map(bytes).chain(imported.into_iter().map(bytes).max()).sum()
    }

    /// Gives the kernel a room, if it has any use for one, and the estimates for its launches. Returns
    /// warnings about the allocations that they do not cover.
    pub fn provide(&self, kernel: &mut Kernel, calls: &BTreeSet<ProcedureId>) -> Vec<Diagnostic> {
        frame::relieve(&mut kernel.body, frame::Budget::USUAL, self.unit);
        let mut bodies = calls.iter().map(|id| &self.bodies[id.index()]).chain([&kernel.body]);
        let shares = |stmt: &Stmt| storage::shares_allocations(stmt, self.unit);
        kernel.shares_allocations = bodies.any(|body| visit::any_stmt(body, &shares));
        let [room, thread, team, shared] =
            [Account::Room, Account::Thread, Account::Team, Account::Shared]
                .map(|it| walk::estimate(self, kernel, it));
        let [team, shared] =
            [team, shared].map(|it| walk::sum(it.bytes.into_iter().chain(thread.for_team.clone())));
        let (room, warnings, thread) = (room.bytes, thread.warnings, thread.bytes);
        kernel.parameters.extend(room.as_ref().map(|_| Parameter::Room));
        kernel.allocates |= room.is_some() || thread.is_some() || team.is_some();
        if kernel.allocates {
            let shared = shared.filter(|_| self.optimize);
            let [room, thread, team, shared] =
                [room, thread, team, shared].map(|it| it.unwrap_or(Size::Constant(0)));
            kernel.private_bytes = Some(Demand { room, thread, team, shared });
        }
        warnings
    }
}
