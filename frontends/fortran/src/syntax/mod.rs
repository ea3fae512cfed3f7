//! The parser.

mod file;

use rex_ir::{Code, Diagnostic, FileId, Loader, Span};

use crate::ast::{Expr, Stmt, TypeSpec};
use crate::reader::Options;

pub use file::ParsedFile;

fn unavailable(span: Span) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, span, "Fortran cannot be parsed yet")
}

pub fn parse(file: FileId, options: &Options, _loader: &dyn Loader) -> ParsedFile {
    ParsedFile {
        file,
        form: options.form,
        units: Vec::new(),
        directives: Vec::new(),
        included: Vec::new(),
        missing_includes: Vec::new(),
        openacc: Vec::new(),
        diagnostics: vec![unavailable(Span::new(file, 0..0))],
        used: Vec::new(),
    }
}

/// Parses an expression of a clause. `span` is where `text` stands.
pub fn parse_expression(_text: &str, span: Span) -> Result<Expr, Diagnostic> {
    Err(unavailable(span))
}

/// Parses an assignment or a call, as in `declare reduction`, where `call` is left out.
pub fn parse_statement(_text: &str, span: Span) -> Result<Stmt, Diagnostic> {
    Err(unavailable(span))
}

/// Parses a type: `real(8)`, `type(name)`, or a derived type's bare name.
pub fn parse_type_spec(_text: &str, span: Span) -> Result<TypeSpec, Diagnostic> {
    Err(unavailable(span))
}
