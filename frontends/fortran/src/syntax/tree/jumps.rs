//! Labels, and jumps across the edge of an OpenMP construct.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::{Association, Leaf};
use rex_ir::{Code, Diagnostic, Span};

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

/// An OpenMP construct, known by the order in which a walk of the unit meets it.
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
    /// For each construct, the one around it.
    parents: Vec<Option<ConstructIndex>>,
    /// The `target data` constructs, which the rewritten code ends before a `return`.
    data_regions: HashSet<ConstructIndex>,
    found: Vec<(ConstructIndex, Diagnostic)>,
}

/// The jumps into or out of a structured block, each with the construct that it breaks.
pub(super) fn crossings(body: &[Stmt]) -> Vec<(ConstructIndex, Diagnostic)> {
    let mut finder = Finder::default();
    finder.block(body, false);
    for (label, from, span) in std::mem::take(&mut finder.gotos) {
        let Some(&to) = finder.labels.get(&label).filter(|&&to| to != from) else { continue };
        let mut around_target = std::iter::successors(to, |&inner| finder.parents[inner]);
        match (from.filter(|&from| !around_target.any(|each| each == from)), to) {
            (Some(left), _) => finder.report(left, span, "this jump leaves an OpenMP construct"),
            (_, Some(entered)) => {
                finder.report(entered, span, "this jump enters an OpenMP construct")
            }
            (None, None) => {}
        }
    }
    finder.found
}

impl<'a> Finder<'a> {
    fn report(&mut self, construct: ConstructIndex, span: Span, message: &str) {
        let help = "a structured block is entered only at its top and left only at its bottom";
        self.found.push((construct, Diagnostic::error(Code::Structure, span, message).help(help)));
    }

    fn innermost(&self) -> Option<ConstructIndex> {
        self.around.iter().rev().find_map(|around| match around {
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
                if construct.directive.leaves == [Leaf::TargetData] {
                    self.data_regions.insert(self.parents.len());
                }
                self.parents.push(self.innermost());
                Around::Directive(self.parents.len() - 1)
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
        let inside = self.innermost();
        self.labels.extend(stmt.label.map(|label| (label, inside)));
        self.gotos.extend(stmt.targets().into_iter().map(|label| (label, inside, stmt.span)));
        let Some(mut construct) = inside else { return };
        let message = match &stmt.kind {
            StmtKind::Return(_) => {
                let mut left = std::iter::successors(inside, |&inner| self.parents[inner]);
                let Some(other) = left.find(|it| !self.data_regions.contains(it)) else { return };
                construct = other;
                "this `return` leaves an OpenMP construct"
            }
            StmtKind::Cycle(name) if self.target(name).is_none() => {
                "this `cycle` leaves an OpenMP construct"
            }
            StmtKind::Exit(name) => match self.target(name) {
                None => "this `exit` leaves an OpenMP construct",
                Some(true) => "this `exit` ends a loop that an OpenMP directive governs",
                Some(false) => return,
            },
            _ => return,
        };
        self.report(construct, stmt.span, message);
    }

    /// Whether the construct that an `exit` or `cycle` refers to is a governed loop. `None` if it
    /// is outside the innermost OpenMP construct.
    fn target(&self, wanted: &Option<Name>) -> Option<bool> {
        for around in self.around.iter().rev() {
            let Around::Fortran { name, is_loop, governed } = around else { return None };
            let is_named = |wanted: &Name| name.is_some_and(|name| name.key == wanted.key);
            if wanted.as_ref().map_or(*is_loop, is_named) {
                return Some(*governed);
            }
        }
        None
    }
}
