//! Shorthands for the errors of name and type resolution.

use rex_ir::{Code, Diagnostic, Span};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// The code breaks a rule of Fortran.
pub(crate) fn invalid(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Syntax, span, message)
}

/// The code may be valid, and rex cannot translate it.
pub(crate) fn unsupported(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, span, message)
}

pub(crate) fn undeclared(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Undeclared, span, message)
}

pub(crate) fn misplaced(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Structure, span, message)
}
