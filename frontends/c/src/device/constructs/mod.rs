//! Directives, and the statements around them that lowering must see.

mod directives;
mod host;
mod in_text;
mod statements;

use std::collections::BTreeMap;

use rex_ir::{Diagnostic, Stmt};

use crate::ast::NodeId;
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, Nested};
use crate::device::queries::Tree;
use crate::sites::Site;
use host::{declarative, exports, regions};
use in_text::outlined;

/// Builds the file's declarative directives, exports and regions.
pub fn build(adapter: &mut Adapter, failures: &mut Failures) {
    declarative::declarative_directives(adapter);
    exports::exports(adapter, failures);
    regions::host_directives(adapter, failures);
}

/// Why each region, function or variable was refused, by its first token.
#[derive(Default)]
pub struct Failures(BTreeMap<usize, Diagnostic>);

impl Failures {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs `build` unless it is known to fail, and reports its error.
    fn attempt<T>(
        &mut self,
        adapter: &mut Adapter,
        at: usize,
        build: impl FnOnce(&mut Adapter) -> Outcome<T>,
    ) -> Outcome<T> {
        let outcome = self.0.get(&at).cloned().map_or_else(|| build(adapter), Err);
        if let Err(error) = &outcome {
            self.0.insert(at, error.clone());
            adapter.tables.diagnostics.push(error.clone());
        }
        outcome
    }
}

/// Builds the statements of one region or function.
pub struct Statements<'s, 'a> {
    tree: &'a Tree<'a>,
    adapter: &'s mut Adapter<'a>,
    /// Where `break` goes in the innermost `switch`, unless a loop is nearer.
    switch_end: Option<String>,
    /// It builds the [`parts`] of some text.
    opens_loops: bool,
    /// A statement that holds a team call is taken apart, as one that holds a directive is.
    seeks_team_calls: bool,
}

impl<'s, 'a> Statements<'s, 'a> {
    fn new(adapter: &'s mut Adapter<'a>) -> Self {
        Self {
            tree: adapter.tree,
            adapter,
            switch_end: None,
            opens_loops: false,
            seeks_team_calls: false,
        }
    }
}

/// This stage, as the adapter calls it.
pub struct Constructs;

impl Nested for Constructs {
    fn function_body(&self, adapter: &mut Adapter, body: NodeId) -> Outcome<Vec<Stmt>> {
        Statements::new(adapter).function_body(body)
    }

    fn outline(
        &self,
        adapter: &mut Adapter,
        site: &Site,
        probe: NodeId,
        draft: &mut Draft,
    ) -> Outcome<()> {
        outlined::outline(adapter, site, probe, draft)
    }
}
