//! The state of one piece of code while it is typed: a region, a procedure or a declaration.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::Leaf;
use rex_ir::{Expr, Span, SymbolId};

use super::Typer;
use crate::error::Result;
use crate::resolve::names::{EntityId, ScopeId};
use crate::settings::Kinds;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub kind: FrameKind,
    pub manner: Manner,
    /// The scopes whose variables live on the device.
    pub owned: Vec<ScopeId>,
    pub symbols: HashMap<EntityId, SymbolId>,
    /// The variables of other scopes that a procedure gets as extra arguments.
    pub outer: Vec<EntityId>,
    /// Of each associate name.
    pub selectors: HashMap<SymbolId, Expr>,
    /// For some of those, the variable that keeps the identity of its type.
    pub kept_identities: HashMap<SymbolId, SymbolId>,
    pub written: HashSet<SymbolId>,
    /// The variables that the procedures which it calls use from outside themselves, and those calls.
    pub reached: HashMap<SymbolId, HashSet<Span>>,
    /// The Cray pointees for which `symbols` has a view that holds throughout the current statement.
    pub steady_views: Vec<EntityId>,
    /// The leaves of the directives around the current statement.
    pub constructs: Vec<Leaf>,
    /// It has a directive, so other threads may change what it only reads.
    pub synchronizes: bool,
    /// The program is certain to end after the current statement.
    pub is_ending: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FrameKind {
    /// Only types and constant values are wanted, and no code results.
    #[default]
    Inquiry,
    /// Code that stands in this scope of the host.
    Region(ScopeId),
    Procedure,
}

/// How expressions are treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Manner {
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

impl Typer<'_> {
    pub fn kinds(&self) -> Kinds {
        self.program.settings(self.names[self.scope].file).kinds
    }

    /// Whether the current scope is the host compiler's text, and not the user's.
    pub(super) fn is_compiled(&self) -> bool {
        self.program.is_compiled(self.names[self.scope].file)
    }

    pub fn in_scope<T>(&mut self, scope: ScopeId, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = step(self);
        self.scope = outer;
        result
    }

    pub fn in_frame<T>(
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
    pub fn inquire<T>(&mut self, scope: ScopeId, step: impl FnOnce(&mut Self) -> T) -> T {
        self.in_frame(Frame::default(), scope, step)
    }

    /// Runs a step that may recur as deeply as the user's code nests its needs.
    pub(super) fn deeper<T>(
        &mut self,
        span: Span,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.names.depth.enter(span)?;
        let result = step(self);
        self.names.depth.leave();
        result
    }

    pub fn in_manner<T>(&mut self, manner: Manner, step: impl FnOnce(&mut Self) -> T) -> T {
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
    pub fn defines(&mut self, designator: &Expr) {
        self.frame.written.extend(designator.root());
    }
}
