//! Where the current statement may jump to.

use std::collections::HashSet;

use rex_ir::directives::Standard;
use rex_ir::{Span, StmtKind};

use super::Statements;
use crate::ast::{self, Label, Name};
use crate::error::{Result, misplaced};

/// A construct that `exit` or `cycle` may name.
#[derive(Debug, Default)]
struct Enclosing {
    name: Option<String>,
    is_loop: bool,
    /// A directive shares out its iterations, so it cannot be left.
    is_shared: bool,
    /// The labels after it and at the end of its body, once something jumps there.
    exit: Option<String>,
    cycle: Option<String>,
}

pub(super) fn label_name(label: Label) -> String {
    format!("label_{label}")
}

/// The targets of jumps in one procedure or region.
#[derive(Debug, Default)]
pub(super) struct Jumps {
    /// The constructs around the current statement, from the outside in.
    enclosing: Vec<Enclosing>,
    /// The labels that the current statement may jump to.
    labels: HashSet<Label>,
    labels_made: usize,
    /// How many structured blocks are open. A procedure's body is one.
    blocks_open: usize,
    /// That of the last construct that was entered.
    pub(super) standard: Option<Standard>,
}

impl Jumps {
    pub(super) fn standard_name(&self) -> &'static str {
        self.standard.unwrap_or(Standard::OpenMp).name()
    }

    /// Whether the current statement is inside a directive's construct of its procedure.
    pub(super) fn is_in_construct(&self) -> bool {
        self.blocks_open > 1
    }

    /// Says whether a directive shares out the iterations of the current loop.
    pub(super) fn set_shared(&mut self, is_shared: bool) {
        if let Some(own) = self.enclosing.last_mut() {
            own.is_shared = is_shared;
        }
    }

    /// The label that must end the current loop's body, if a `cycle` jumps there.
    pub(super) fn take_cycle_label(&mut self) -> Option<String> {
        self.enclosing.last_mut()?.cycle.take()
    }

    pub(super) fn goto(&self, label: Label, span: Span) -> Result<StmtKind> {
        if !self.labels.contains(&label) {
            return Err(misplaced(
                span,
                format!(
                    "this jump to label {label} enters or leaves an {} construct",
                    self.standard_name()
                ),
            ));
        }
        Ok(StmtKind::Goto(label_name(label)))
    }

    /// The position of the construct that a jump names, and whether it is the innermost loop.
    fn jump_target(&self, name: Option<&Name>, word: &str, span: Span) -> Result<(usize, bool)> {
        let enclosing = &self.enclosing;
        let innermost = enclosing.iter().rposition(|construct| construct.is_loop);
        let named = |name: &Name| {
            enclosing.iter().rposition(|construct| construct.name.as_ref() == Some(&name.key))
        };
        let position = name.map_or(innermost, named).filter(|position| {
            let left = if word == "exit" { *position } else { position + 1 };
            !enclosing[left..].iter().any(|construct| construct.is_shared)
        });
        let position = position.ok_or_else(|| {
            misplaced(
                span,
                format!(
                    "`{word}` cannot leave an {} construct or a loop that it shares out",
                    self.standard_name()
                ),
            )
        })?;
        Ok((position, Some(position) == innermost))
    }

    fn new_label(&mut self, position: usize, prefix: &str) -> String {
        self.labels_made += 1;
        format!(
            "{prefix}_{}_{}",
            self.enclosing[position].name.as_deref().unwrap_or("loop"),
            self.labels_made
        )
    }

    pub(super) fn exit(&mut self, name: Option<&Name>, span: Span) -> Result<StmtKind> {
        let (position, false) = self.jump_target(name, "exit", span)? else {
            return Ok(StmtKind::Break);
        };
        let label = self.new_label(position, "after");
        Ok(StmtKind::Goto(self.enclosing[position].exit.get_or_insert(label).clone()))
    }

    pub(super) fn cycle(&mut self, name: Option<&Name>, span: Span) -> Result<StmtKind> {
        let (position, false) = self.jump_target(name, "cycle", span)? else {
            return Ok(StmtKind::Continue);
        };
        let label = self.new_label(position, "next");
        Ok(StmtKind::Goto(self.enclosing[position].cycle.get_or_insert(label).clone()))
    }
}

impl<'p> Statements<'_, 'p> {
    /// Types a procedure's body or a structured block, which no jump may enter or leave.
    pub(super) fn jump_scope<T>(
        &mut self,
        body: &'p [ast::Stmt],
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        fn gather(body: &[ast::Stmt], labels: &mut HashSet<Label>) {
            for stmt in body {
                labels.extend(stmt.label);
                if !matches!(&stmt.kind, ast::StmtKind::Construct(it) if !it.is_open_ended && !it.is_host_only)
                {
                    stmt.bodies().into_iter().for_each(|inner| gather(inner, labels));
                }
            }
        }
        if self.jumps.blocks_open == 0 {
            self.find_endings(body);
        }
        let mut labels = HashSet::new();
        gather(body, &mut labels);
        let outer = (
            std::mem::replace(&mut self.jumps.labels, labels),
            std::mem::take(&mut self.jumps.enclosing),
        );
        self.jumps.blocks_open += 1;
        let result = step(self);
        self.jumps.blocks_open -= 1;
        (self.jumps.labels, self.jumps.enclosing) = outer;
        result
    }

    /// Types a statement, and gives the label that must follow it if an `exit` jumps there.
    pub(super) fn exitable<T>(
        &mut self,
        stmt: &ast::Stmt,
        step: impl FnOnce(&mut Self) -> T,
    ) -> (T, Option<String>) {
        let name = stmt.name.as_ref().map(|name| name.key.clone());
        let is_loop = matches!(stmt.kind, ast::StmtKind::Do(_));
        self.jumps.enclosing.push(Enclosing { name, is_loop, ..Enclosing::default() });
        let result = step(self);
        (result, self.jumps.enclosing.pop().and_then(|construct| construct.exit))
    }
}
