//! Host code: where its device constructs stand, and what the launches must know of it.
//!
//! [`regions`] finds the constructs, and gives each a frame of its own. Statements of the host are
//! never typed as a whole: [`flow`] describes them by their names alone.

mod comparisons;
mod concurrent;
mod flow;
mod host_side;
mod host_text;
mod leftovers;
mod regions;
mod residents;
mod specification;
mod supplements;
mod traps;

pub use comparisons::standard_comparisons;
pub use flow::{host_flow, survey};
pub use host_side::host_side;
pub use regions::{Refusals, add_regions};
pub use specification::add_locators;
pub use supplements::supplements;
