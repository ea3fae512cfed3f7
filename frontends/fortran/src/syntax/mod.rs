//! The parser: statements first, then the tree of units, constructs and directives.

mod cursor;
mod expr;
mod file;
mod forks;
mod literal;
mod statement;
mod tree;
mod types;

#[cfg(test)]
mod tests;

use rex_ir::{Diagnostic, FileId, Loader, SourceForm, Span};

use crate::ast::{Expr, Stmt, TypeSpec};
use crate::reader::text::Text;
use crate::reader::{self, Options};
use cursor::{Cursor, Parse};

pub use file::ParsedFile;

pub fn parse(file: FileId, options: &Options, loader: &dyn Loader) -> ParsedFile {
    let (sources, mut file) = (loader.sources(), file);
    let mut rounds = 1..=forks::MOST_ROUNDS;
    loop {
        let parsed = tree::build(file, options, reader::read(file, options, loader));
        let expand = |round| forks::expand(&parsed.forks, file, sources, options.form, round);
        match rounds.next().and_then(expand) {
            Some(text) => file = sources.add(text),
            None => return parsed,
        }
    }
}

fn parse_text<T>(
    text: &str,
    span: Span,
    rule: impl FnOnce(&mut Cursor) -> Parse<T>,
) -> Result<T, Diagnostic> {
    let text = Text::at(text.as_bytes(), span);
    let mut cursor = Cursor::new(&text, SourceForm::Free);
    let value = rule(&mut cursor).and_then(|value| cursor.done().map(|()| value));
    value.map_err(|failure| cursor.diagnostic(failure, span))
}

/// Parses an expression of a clause. `span` is where `text` stands.
pub fn parse_expression(text: &str, span: Span) -> Result<Expr, Diagnostic> {
    parse_text(text, span, |cursor| cursor.expr())
}

/// Parses an assignment or a call, as in `declare reduction`, where `call` is left out.
pub fn parse_statement(text: &str, span: Span) -> Result<Stmt, Diagnostic> {
    let kind = parse_text(text, span, |cursor| {
        if cursor.is_assignment() { cursor.assignment() } else { cursor.call() }
    })?;
    Ok(Stmt::new(kind, span))
}

/// Parses a type: `real(8)`, `type(name)`, or a derived type's bare name.
pub fn parse_type_spec(text: &str, span: Span) -> Result<TypeSpec, Diagnostic> {
    parse_text(text, span, |cursor| match cursor.declared_type()? {
        Some(ty) if cursor.is_done() => Ok(ty),
        _ => {
            cursor.at = 0;
            cursor.bare_type()
        }
    })
}
