//! OpenMPIR: directives and clauses, the same for every language.
//!
//! A directive is generic in its expressions. A grammar gives `Directive<syntax::Expr>`, and the
//! frontend then resolves names and types with [`Directive::resolve`].

pub mod syntax;

mod directive;
mod vocabulary;

pub use directive::*;
pub use vocabulary::*;
