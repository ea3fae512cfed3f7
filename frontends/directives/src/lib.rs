//! Parsers for OpenMP and OpenACC directives in C, C++ and Fortran.
//!
//! Each language has a lexer and a grammar. No word is reserved, so a grammar knows only shapes
//! (words with parentheses, `:` and `,` lists) and its language's expressions and sections. The
//! vocabulary in [`rex_ir::directives`] says which of those a clause holds, and the rest of this crate
//! follows it to build the same [`Directive`] from either language.

mod arguments;
mod attribute;
mod c;
mod directive;
mod expr;
mod form;
mod fortran;
mod line;
mod loose;
mod name;
mod selector;
mod token;

use std::ops::Range;

use rex_ir::directives::{Directive, Standard, syntax};
use rex_ir::{Diagnostic, Span, Warning};

pub use attribute::{AttributeDirective, attribute_directives};
pub use expr::MAX_DESIGNATOR_PARTS;
pub use line::{MAX_NESTING, MAX_TOKENS};
pub use rex_ir::Language as Dialect;

#[derive(Clone, Debug, PartialEq)]
pub enum Parsed {
    Directive(Directive<syntax::Expr>),
    /// The text does not begin with the name of a standard directive. For OpenACC, which no host
    /// compiler is left to read, that is an error unless the text is empty.
    Unknown,
}

/// Parses what follows a sentinel such as `#pragma omp` or `!$acc`, once continuation lines are
/// joined and macros expanded. `locate` gives the place of a byte range of `text`.
///
/// A directive that parses has yet to pass [`rex_ir::directives::check_in`]. For one that does not, the
/// errors include what that check finds in the clauses that did.
pub fn parse(
    text: &str,
    standard: Standard,
    dialect: Dialect,
    locate: &dyn Fn(Range<usize>) -> Span,
) -> Result<Parsed, Vec<Diagnostic>> {
    let line = line::Line::new(text, standard, dialect, locate);
    if !line.all().is_empty() && !line.text(0..1).is_ascii() {
        return Err(vec![line.unexpected(0)]);
    }
    if standard == Standard::OpenAcc {
        return line.loose_directive();
    }
    let Some(name) = line.directive_name(line.all()) else { return Ok(Parsed::Unknown) };
    line.check_tokens().map_err(|error| vec![error])?;
    line.directive(name, line.all()).map(Parsed::Directive)
}

/// For text that is [`Parsed::Unknown`]: a warning, if it looks like a misspelt directive. Host
/// compilers skip a directive that they do not know, mostly without a word.
pub fn misspelling(
    text: &str,
    standard: Standard,
    dialect: Dialect,
    locate: &dyn Fn(Range<usize>) -> Span,
) -> Option<Diagnostic> {
    let (written, span, help) = line::Line::new(text, standard, dialect, locate).misspelt_name()?;
    let standard = standard.name();
    let message = format!("`{written}` is not an {standard} directive, and is left as it is");
    Some(Diagnostic::warning(Warning::MisspeltDirective, span, message).help(help))
}
