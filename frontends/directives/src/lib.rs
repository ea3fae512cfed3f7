//! Parsers for OpenMP directives in C, C++ and Fortran.

use std::ops::Range;

use rex_ir::omp::{Directive, syntax};
use rex_ir::{Code, Diagnostic, Span};

/// The base language, which decides how names, expressions and sections are spelled.
pub use rex_ir::Language as Dialect;

#[derive(Clone, Debug, PartialEq)]
pub enum Parsed {
    Directive(Directive<syntax::Expr>),
    /// The text does not begin with the name of a standard directive.
    Unknown,
}

pub fn parse(
    text: &str,
    _dialect: Dialect,
    locate: &dyn Fn(Range<usize>) -> Span,
) -> Result<Parsed, Vec<Diagnostic>> {
    let span = locate(0..text.len());
    Err(vec![Diagnostic::error(Code::Unsupported, span, "directives are not parsed yet")])
}
