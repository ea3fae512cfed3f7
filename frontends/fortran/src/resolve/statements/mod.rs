//! The statements of device code, with the constructs of directives among them.
//!
//! A construct holds statements and is one, so the two are typed together. Only what holds a block
//! or jumps needs [`Statements`]. The rest are functions of the [`Typer`].

mod allocations;
mod assignments;
mod associations;
mod block;
mod concurrent;
mod constructs;
mod control;
mod endings;
mod finalization;
mod hidden_intrinsics;
mod host_copies;
mod jumps;
mod locals;
mod loops;
mod output;
mod procedures;
mod ranks;
mod reductions;

pub use block::checked;
pub use concurrent::{ConcurrentNest, nest};
pub use hidden_intrinsics::note_hidden_intrinsics;
pub use host_copies::note_host_copies;
use jumps::Jumps;
pub use procedures::procedure_body;

use crate::resolve::expressions::Typer;
use crate::resolve::names::ScopeId;

/// Types the statements of one region or procedure, in the typer's current frame.
pub struct Statements<'t, 'p> {
    typer: &'t mut Typer<'p>,
    jumps: Jumps,
    endings: endings::Endings,
}

impl<'t, 'p> Statements<'t, 'p> {
    pub fn new(typer: &'t mut Typer<'p>) -> Self {
        Self { typer, jumps: Jumps::default(), endings: Default::default() }
    }

    fn in_scope<T>(&mut self, scope: ScopeId, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.typer.scope, scope);
        let result = step(self);
        self.typer.scope = outer;
        result
    }
}
