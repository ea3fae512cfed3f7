//! Decides which loops of a region run on which threads.
//!
//! It asks [`Trace`] which loops are independent, and [`cost`] which arrangement is worth having.
//! The result is [`rex_ir::Work`] again, as if the user had written the best directives:
//!
//! - [`collapse`] joins inner loops to a construct's nest, and puts unit stride innermost;
//! - [`rows`] gives each iteration of a loop kernel a row of threads, for the loops inside it;
//! - [`team`] gives the loops of a team's sequential code to its threads;
//! - [`calls`] does the same in the procedures that such code calls;
//! - [`columns`] makes one loop of several that run over the same columns;
//! - [`stages`] cuts a region into several launches, before any of those.

pub mod calls;
mod chain;
pub mod collapse;
pub mod columns;
mod cost;
mod explain;
mod parts;
mod prelude;
pub mod rows;
pub mod stages;
pub mod team;

use rex_ir::{LoopControl, SymbolId};

use crate::analysis::dependence::Trace;
pub use chain::Chain;
pub use cost::is_short;
pub use explain::Survey;
pub use parts::Opened;

/// What an arrangement rests on.
#[derive(Clone, Copy)]
pub struct Grounds<'a> {
    pub trace: &'a Trace<'a>,
    /// Whether the launch gives each thread a copy of a variable.
    pub is_own: &'a dyn Fn(SymbolId) -> bool,
    /// Whether the host can count a loop's iterations, even where the region would not get to it.
    pub can_count: &'a dyn Fn(&LoopControl) -> bool,
}
