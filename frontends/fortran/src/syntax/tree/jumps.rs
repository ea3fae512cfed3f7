//! Labels, and jumps across the edge of a directive's construct.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::{Association, Operation};
use rex_ir::{Code, Diagnostic, Span};

use super::Directive;
use super::openacc::may_run_in_order;
use crate::ast::{Label, Name, Stmt, StmtKind, walk};

/// Drops the labels that nothing jumps to, and the `continue` statements that only held them.
/// Labelled loops are then nested as perfectly as those with `end do`.
pub(super) fn drop_unused_labels(body: &mut Vec<Stmt>) {
    fn prune(body: &mut Vec<Stmt>, used: &HashSet<Label>) {
        body.retain_mut(|stmt| {
            stmt.bodies_mut().into_iter().for_each(|inner| prune(inner, used));
            let dropped = stmt.label.take_if(|label| !used.contains(label));
            dropped.is_none() || !matches!(stmt.kind, StmtKind::Continue)
        });
    }
    let (mut used, mut labelled) = (HashSet::new(), false);
    walk(body, &mut |stmt| {
        labelled |= stmt.label.is_some();
        used.extend(stmt.targets().into_iter().chain(stmt.exits()));
    });
    if labelled {
        prune(body, &used);
    }
}

/// A directive's construct, known by the order in which a walk of the unit meets it.
pub(super) type ConstructIndex = usize;

/// What a statement is inside.
enum Around<'a> {
    Directive(ConstructIndex),
    /// `governed` says that it is the loop of the directive just outside it.
    Fortran {
        name: Option<&'a Name>,
        is_loop: bool,
        governed: bool,
    },
}

#[derive(Default)]
struct Finder<'a> {
    around: Vec<Around<'a>>,
    /// The innermost construct around each label, and around each jump to one.
    labels: HashMap<Label, Option<ConstructIndex>>,
    gotos: Vec<(Label, Option<ConstructIndex>, Span)>,
    /// Each construct's directive, and the construct around it.
    constructs: Vec<(&'a Directive, Option<ConstructIndex>)>,
    found: Vec<(ConstructIndex, Diagnostic)>,
    left: HashSet<ConstructIndex>,
}

/// The jumps into or out of a structured block, each with the construct that it breaks, and the loops
/// that may be left and are.
pub(super) fn crossings(
    body: &[Stmt],
) -> (Vec<(ConstructIndex, Diagnostic)>, HashSet<ConstructIndex>) {
    let mut finder = Finder::default();
    finder.block(body, false);
    for (label, from, span) in std::mem::take(&mut finder.gotos) {
        let Some(&to) = finder.labels.get(&label).filter(|&&to| to != from) else { continue };
        let (around_jump, around_target) = (finder.chain(from), finder.chain(to));
        let left = around_jump.iter().copied().filter(|it| !around_target.contains(it));
        if finder.leave(left, span, "this jump leaves")
            && let Some(&entered) = around_target.iter().find(|it| !around_jump.contains(it))
        {
            finder.report(entered, span, "this jump enters", "construct");
        }
    }
    (finder.found, finder.left)
}

impl<'a> Finder<'a> {
    fn report(&mut self, construct: ConstructIndex, span: Span, before: &str, after: &str) {
        let standard = self.constructs[construct].0.standard().name();
        let error =
            Diagnostic::error(Code::Structure, span, format!("{before} an {standard} {after}"));
        let help = "a structured block is entered only at its top and left only at its bottom";
        self.found.push((construct, error.help(help)));
    }

    /// Says whether a jump may leave these constructs, and reports the first that it may not.
    fn leave(
        &mut self,
        all: impl IntoIterator<Item = ConstructIndex>,
        span: Span,
        what: &str,
    ) -> bool {
        for construct in all {
            let directive = self.constructs[construct].0;
            if directive.computes() || !may_run_in_order(directive) {
                self.report(construct, span, what, "construct");
                return false;
            }
            self.left.insert(construct);
        }
        true
    }

    /// A construct and those around it, from the innermost out.
    fn chain(&self, innermost: Option<ConstructIndex>) -> Vec<ConstructIndex> {
        std::iter::successors(innermost, |&inner| self.constructs[inner].1).collect()
    }

    /// The constructs from a depth on, from the innermost out.
    fn inside(&self, depth: usize) -> impl Iterator<Item = ConstructIndex> {
        self.around[depth..].iter().rev().filter_map(|around| match around {
            Around::Directive(index) => Some(*index),
            Around::Fortran { .. } => None,
        })
    }

    fn block(&mut self, body: &'a [Stmt], governed: bool) {
        for stmt in body {
            self.statement(stmt);
            let mut governs = false;
            let around = if let StmtKind::Construct(construct) = &stmt.kind {
                governs = construct.directive.association() == Association::Loop;
                let parent = self.inside(0).next();
                self.constructs.push((&construct.directive, parent));
                Around::Directive(self.constructs.len() - 1)
            } else {
                let is_loop = matches!(stmt.kind, StmtKind::Do(_));
                Around::Fortran { name: stmt.name.as_ref(), is_loop, governed }
            };
            self.around.push(around);
            stmt.bodies().into_iter().for_each(|inner| self.block(inner, governs));
            self.around.pop();
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        let (inside, span) = (self.inside(0).next(), stmt.span);
        self.labels.extend(stmt.label.map(|label| (label, inside)));
        self.gotos.extend(stmt.targets().into_iter().map(|label| (label, inside, span)));
        match &stmt.kind {
            StmtKind::Return(_) => {
                // The rewritten code ends data regions before a `return`.
                let mut left = self.chain(inside);
                left.retain(|it| self.constructs[*it].0.operation() != Some(Operation::Data));
                self.leave(left, span, "this `return` leaves");
            }
            StmtKind::Cycle(name) => {
                let left = Vec::from_iter(self.inside(self.target(name).0));
                self.leave(left, span, "this `cycle` leaves");
            }
            StmtKind::Exit(name) => {
                let (depth, is_governed) = self.target(name);
                let left = Vec::from_iter(self.inside(depth));
                if self.leave(left, span, "this `exit` leaves")
                    && is_governed
                    && let Around::Directive(own) = self.around[depth - 1]
                {
                    match may_run_in_order(self.constructs[own].0) {
                        true => _ = self.left.insert(own),
                        false => self.report(
                            own,
                            span,
                            "this `exit` ends a loop that",
                            "directive governs",
                        ),
                    }
                }
            }
            _ => {}
        }
    }

    /// The depth of the construct that an `exit` or `cycle` refers to, and whether it is a governed
    /// loop.
    fn target(&self, wanted: &Option<Name>) -> (usize, bool) {
        let found = self.around.iter().enumerate().rev().find_map(|(depth, around)| {
            let Around::Fortran { name, is_loop, governed } = around else { return None };
            let is_named = |wanted: &Name| name.is_some_and(|name| name.key == wanted.key);
            wanted.as_ref().map_or(*is_loop, is_named).then_some((depth, *governed))
        });
        found.unwrap_or_default()
    }
}
