//! The errors that several stages give.

use rex_ir::{Code, Diagnostic};

use super::Tree;
use crate::ast::DeclId;

impl Tree<'_> {
    pub fn error(&self, code: Code, at: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, self.text.span(&(at..at + 1)), message)
    }

    pub fn unsupported(&self, at: usize, message: impl Into<String>) -> Diagnostic {
        self.error(Code::Unsupported, at, message)
    }

    pub fn host_only(&self, at: usize, what: &str) -> Diagnostic {
        self.unsupported(at, format!("device code cannot use {what}"))
            .help("keep it on the host; \"Refused\" in docs/c.md says what to write instead")
    }

    pub fn system_type(&self, decl: DeclId, at: usize) -> Diagnostic {
        let entity = &self.ast[decl];
        let name = entity.record.as_ref().map_or(&entity.name, |layout| &layout.spelling);
        self.unsupported(at, format!("device code cannot use the library type `{name}`"))
            .help("take a pointer to its data before the region, and use that")
    }

    pub fn unsupported_lambda(&self, at: usize, which: &str) -> Diagnostic {
        self.unsupported(at, format!("a region cannot use a lambda of the host that {which}"))
            .help("use a struct with `operator()`")
    }
}
