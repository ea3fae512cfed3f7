//! OpenMPIR: directives and clauses, the same for every language, and for OpenMP and OpenACC.
//!
//! A directive is generic in its expressions. A grammar gives `Directive<syntax::Expr>`, and the
//! frontend then resolves names and types with [`Directive::resolve`].

pub mod advice;
pub mod syntax;

mod acc;
mod check;
mod directive;
mod host_steps;
mod omp;
mod print;
mod resolve;
mod structure;
mod vocabulary;

pub use acc::settle;
pub use check::{check_in, check_nesting};
pub use directive::*;
pub use omp::*;
pub use print::{print, print_clause, standard_of_line};
pub use resolve::Role;
pub use structure::*;
pub use vocabulary::*;
