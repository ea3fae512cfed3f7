//! Directives from text to OpenMPIR and back, with the rules of `rex_ir::directives` that read them.

mod generate;
mod nesting;
mod openacc;
mod parsing;
mod properties;
mod rejections;
mod variants;

use rex_directives::{Dialect, Parsed, parse};
use rex_ir::directives::syntax::Expr;
use rex_ir::directives::{self, Directive, Standard};
use rex_ir::{Diagnostic, FileId, SourceForm, Span};

const OMP: Standard = Standard::OpenMp;
const ACC: Standard = Standard::OpenAcc;
const C: Dialect = Dialect::C;
const CXX: Dialect = Dialect::Cxx;
const FREE: Dialect = Dialect::Fortran(SourceForm::Free);
const FIXED: Dialect = Dialect::Fortran(SourceForm::Fixed);

fn locate(bytes: std::ops::Range<usize>) -> Span {
    Span::new(FileId(0), bytes)
}

fn directive(text: &str, dialect: Dialect) -> Directive<Expr> {
    directive_of(OMP, text, dialect)
}

fn directive_of(standard: Standard, text: &str, dialect: Dialect) -> Directive<Expr> {
    match parse(text, standard, dialect, &locate) {
        Ok(Parsed::Directive(directive)) => directive,
        other => panic!("`{text}` gave {other:?}"),
    }
}

fn printed(directive: &Directive<Expr>, dialect: Dialect) -> String {
    directives::print(directive, dialect, &|expr| expr.text.clone())
}

/// All that parsing and checking report.
fn diagnostics(text: &str, dialect: Dialect) -> Vec<Diagnostic> {
    diagnostics_of(OMP, text, dialect)
}

fn diagnostics_of(standard: Standard, text: &str, dialect: Dialect) -> Vec<Diagnostic> {
    match parse(text, standard, dialect, &locate) {
        Ok(Parsed::Directive(directive)) => directives::check_in(&directive, dialect),
        Ok(Parsed::Unknown) => Vec::new(),
        Err(errors) => errors,
    }
}

/// Stands in for a frontend's constant folding.
fn fold(expr: &Expr) -> Option<i128> {
    expr.text.parse().ok()
}
