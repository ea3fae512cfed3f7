//! Errors and warnings about the user's sources.

use serde::{Deserialize, Serialize};

use crate::Span;

const MAX_LABELS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Severity {
    Warning,
    Error,
}

/// The kind of a diagnostic. Its name is stable, and is what reports group by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub enum Code {
    /// The C, C++ or Fortran is not valid, or cannot be preprocessed.
    Syntax,
    /// A directive does not parse.
    Directive,
    /// A clause is unknown, misplaced or repeated, or conflicts with another.
    Clause,
    /// A construct is wrongly nested, lacks its loops or its end, or is left by a jump.
    Structure,
    /// Device code needs a name that nothing in the tree declares or defines.
    Undeclared,
    /// The code is valid, and rex cannot translate it.
    Unsupported,
    /// The input is past one of rex's documented limits.
    Limit,
    /// The code is valid, and probably does not do what its author wants.
    Trap,
    /// The code is translated rightly, and will be slow on a GPU.
    Slow,
    /// A hand-tuned kernel does not fit its region.
    Tuned,
    /// A fault in rex.
    Internal,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Code::Syntax => "syntax",
            Code::Directive => "directive",
            Code::Clause => "clause",
            Code::Structure => "structure",
            Code::Undeclared => "undeclared",
            Code::Unsupported => "unsupported",
            Code::Limit => "limit",
            Code::Trap => "trap",
            Code::Slow => "slow",
            Code::Tuned => "tuned",
            Code::Internal => "internal",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Diagnostic {
    pub span: Span,
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// Other places that explain this one.
    pub labels: Vec<(Span, String)>,
    /// What the user can do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { span, severity: Severity::Error, code, message, labels: Vec::new(), help: None }
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    /// A long chain keeps its first labels, and its last.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.truncate(MAX_LABELS - 1);
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
