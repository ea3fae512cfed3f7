//! The diagnostics of resolution.

use rex_ir::{Diagnostic, Span};

use crate::error::Result;

#[derive(Debug, Default)]
pub struct Log {
    diagnostics: Vec<Diagnostic>,
    /// The calls that lead from the region to the current procedure.
    calls: Vec<(Span, String)>,
}

impl Log {
    /// Records a diagnostic, with the calls that lead to it from the region.
    pub fn report(&mut self, mut diagnostic: Diagnostic) {
        for (span, name) in self.calls.iter().rev() {
            diagnostic = diagnostic.label(*span, format!("device code calls `{name}` here"));
        }
        self.diagnostics.push(diagnostic);
    }

    /// The value, or nothing once its error is recorded, so that one run finds every error.
    pub fn recover<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// The first error among the diagnostics after the first `since`.
    pub fn first_error(&self, since: usize) -> Option<&Diagnostic> {
        self.diagnostics[since..].iter().find(|diagnostic| diagnostic.is_error())
    }

    /// All of them, each once.
    pub fn errors(&self, since: usize) -> Vec<Diagnostic> {
        let errors = self.diagnostics[since..].iter().filter(|it| it.is_error());
        let mut errors = errors.cloned().collect();
        Diagnostic::merge_repeats(&mut errors);
        errors
    }

    /// Notes that those errors refuse the region with this directive.
    pub fn blame(&mut self, since: usize, region: Span) {
        self.diagnostics[since..].iter_mut().for_each(|each| each.block(region));
    }

    /// How many diagnostics there are so far.
    pub fn count(&self) -> usize {
        self.diagnostics.len()
    }

    /// Forgets the diagnostics after the first `count`.
    pub fn forget_since(&mut self, count: usize) {
        self.diagnostics.truncate(count);
    }

    pub fn report_all(&mut self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|each| self.report(each.clone()));
    }

    pub fn enter_call(&mut self, span: Span, name: &str) {
        self.calls.push((span, name.to_owned()));
    }

    pub fn leave_call(&mut self) {
        self.calls.pop();
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics
    }
}
