//! OpenMPIR: directives and clauses, the same for every language.
//!
//! A directive is generic in its expressions. A grammar gives `Directive<syntax::Expr>`, and the
//! frontend then resolves names and types with [`Directive::resolve`].

pub mod advice;
pub mod syntax;

mod check;
mod declare;
mod directive;
mod host_steps;
mod nesting;
mod print;
mod resolve;
mod structure;
mod variant;
mod vocabulary;

pub use check::check_in;
pub use declare::*;
pub use directive::*;
pub use nesting::check_nesting;
pub use print::{print, print_clause, starts_directive};
pub use resolve::Role;
pub use structure::*;
pub use variant::*;
pub use vocabulary::*;
