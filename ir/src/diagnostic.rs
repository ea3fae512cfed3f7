//! Errors and warnings about the user's sources.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Span, Warning};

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
    /// Which warning it is. One that the user denies keeps this, and has an error's severity.
    pub warning: Option<Warning>,
    /// The directives of the regions that are refused for it.
    pub blocks: Vec<Span>,
    /// Its message has one cause wherever it is met, as when a file is missing.
    pub is_tree_wide: bool,
}

impl Diagnostic {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            severity: Severity::Error,
            code,
            message: message.into(),
            labels: Vec::new(),
            help: None,
            warning: None,
            blocks: Vec::new(),
            is_tree_wide: false,
        }
    }

    pub fn warning(warning: Warning, span: Span, message: impl Into<String>) -> Self {
        Self::error(warning.code(), span, message).softened(warning)
    }

    /// The same as a warning.
    pub fn softened(self, warning: Warning) -> Self {
        Self { severity: Severity::Warning, code: warning.code(), warning: Some(warning), ..self }
    }

    /// Has it shown once, however many places give its message.
    pub fn tree_wide(self) -> Self {
        Self { is_tree_wide: true, ..self }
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

    /// If it is an error, notes that it refuses the region with this directive.
    pub fn block(&mut self, region: Span) {
        if self.is_error() {
            self.blocks.push(region);
        }
    }

    /// Keeps the first of those that say the same of one place, with the regions that any blocks.
    pub fn merge_repeats(all: &mut Vec<Self>) {
        let mut first = BTreeMap::new();
        for mut each in std::mem::take(all) {
            let at =
                *first.entry((each.span, each.severity, each.message.clone())).or_insert(all.len());
            match all.get_mut(at) {
                Some(kept) => kept.blocks.append(&mut each.blocks),
                None => all.push(each),
            }
        }
        for each in all {
            each.blocks.sort();
            each.blocks.dedup();
        }
    }
}
