//! Shorthands for the errors of name and type resolution.

use rex_ir::{Code, Diagnostic, Span};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// The help for a source that rex was not given.
pub(crate) const ADD_SOURCE: &str =
    "add its source to the program, which under `rex fc` means compiling it with rex too";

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

/// A warning where it is read, and an error for the regions that may need it.
pub(crate) fn missing_include(name: &str, span: Span) -> Diagnostic {
    undeclared(span, format!("the included file `{name}` was not found"))
        .help("add its folder with `-I`, or to `include-paths` in rex.toml")
        .tree_wide()
}
