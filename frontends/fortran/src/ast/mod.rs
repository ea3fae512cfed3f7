//! Fortran as it is written, before names are resolved.
//!
//! Every statement of a file is in the tree. One that does not parse, or that device code cannot
//! hold, is an [`Other`] with its reason, so host code never stops a file.

mod declaration;
mod expr;
pub(crate) mod mentions;
mod print;
mod stmt;
mod unit;

pub use declaration::*;
pub use expr::*;
pub use stmt::*;
pub use unit::*;
