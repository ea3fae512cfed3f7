//! The state of one piece of code while it is typed: a region, a procedure or a declaration.

use std::collections::{HashMap, HashSet};

use rex_ir::omp::Leaf;
use rex_ir::{Diagnostic, Expr, Span, SymbolId};

use super::Resolver;
use super::control::Enclosing;
use super::scope::{EntityId, ScopeId};
use crate::ast::Label;
use crate::error::Result;
use crate::settings::Kinds;

#[derive(Debug, Default)]
pub(super) struct Frame {
    pub kind: FrameKind,
    pub manner: Manner,
    /// The scopes whose variables live on the device.
    pub owned: Vec<ScopeId>,
    pub symbols: HashMap<EntityId, SymbolId>,
    /// The variables of other scopes that a procedure gets as extra arguments.
    pub outer: Vec<EntityId>,
    /// For each associate name, its selector if that is a variable.
    pub selectors: HashMap<SymbolId, Option<SymbolId>>,
    pub written: HashSet<SymbolId>,
    /// The variables that the procedures which it calls use from outside themselves.
    pub reached: HashSet<SymbolId>,
    /// The constructs around the current statement, from the outside in.
    pub enclosing: Vec<Enclosing>,
    /// The labels that the current statement may jump to.
    pub labels: HashSet<Label>,
    pub labels_made: usize,
    /// The leaves of the OpenMP constructs around the current statement.
    pub constructs: Vec<Leaf>,
    /// It has a directive, so other threads may change what it only reads.
    pub synchronizes: bool,
    /// How many structured blocks are open. A procedure's body is one.
    pub blocks_open: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum FrameKind {
    /// Only types and constant values are wanted, and no code results.
    #[default]
    Inquiry,
    /// Code that stands in this scope of the host.
    Region(ScopeId),
    Procedure,
}

/// How expressions are treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Manner {
    #[default]
    Device,
    /// The device evaluates them, and the host may too, so they get spellings.
    Spelled,
    /// Only the host evaluates them. They get spellings, may have unmodelled types, and bring no
    /// procedure to the device.
    Host,
}

impl Frame {
    pub fn new(kind: FrameKind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Resolver<'_> {
    pub(super) fn kinds(&self) -> Kinds {
        self.program.settings(self.tables[self.scope].file).kinds
    }

    pub(super) fn in_scope<T>(&mut self, scope: ScopeId, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = step(self);
        self.scope = outer;
        result
    }

    pub(super) fn in_frame<T>(
        &mut self,
        frame: Frame,
        scope: ScopeId,
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = self.in_scope(scope, step);
        self.frame = outer;
        result
    }

    /// Runs a step that wants only types and constants, so that nothing it names is captured.
    pub(super) fn inquire<T>(&mut self, scope: ScopeId, step: impl FnOnce(&mut Self) -> T) -> T {
        self.in_frame(Frame::default(), scope, step)
    }

    pub(super) fn in_manner<T>(&mut self, manner: Manner, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.manner, manner);
        let result = step(self);
        self.frame.manner = outer;
        result
    }

    /// Whether what is being typed will run on the device.
    pub(super) fn is_device_code(&self) -> bool {
        self.frame.kind != FrameKind::Inquiry && self.frame.manner != Manner::Host
    }

    /// Notes that a designator is, or may be, defined.
    pub(super) fn defines(&mut self, designator: &Expr) {
        self.frame.written.extend(designator.root());
    }

    /// Records a diagnostic, with the calls that lead to it from the region.
    pub(super) fn report(&mut self, mut diagnostic: Diagnostic) {
        for (span, name) in self.calls.iter().rev() {
            diagnostic = diagnostic.label(*span, format!("device code calls `{name}` here"));
        }
        self.diagnostics.push(diagnostic);
    }

    /// The value, or nothing once its error is recorded, so that one run finds every error.
    pub(super) fn recover<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// The first error among the diagnostics after the first `since`.
    pub(super) fn first_error(&self, since: usize) -> Option<&Diagnostic> {
        self.diagnostics[since..].iter().find(|diagnostic| diagnostic.is_error())
    }

    pub(super) fn in_call<T>(
        &mut self,
        span: Span,
        name: &str,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.calls.push((span, name.to_owned()));
        let result = self.deeper(span, step);
        self.calls.pop();
        result
    }
}
