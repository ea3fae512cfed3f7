//! The state with which one routine is described.

use std::collections::HashMap;

use rex_ir::host_flow::{Event, Point, Role, RoutineId, Setting, Step, Target};
use rex_ir::{Flow, Span};

use super::accesses::Accesses;
use super::memory::Memory;
use super::objects::{self, Life};
use super::{Model, keeping, points};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::queries::Tree;

/// How deeply steps may nest. They are walked on threads with an ordinary stack.
pub const MAX_DEPTH: usize = 200;

pub struct Walk<'m, 'a> {
    pub tree: &'a Tree<'a>,
    pub accesses: Accesses<'m, 'a>,
    /// `None` in a kernel, and where nothing is kept.
    pub memory: Option<Memory<'a>>,
    pub routine: RoutineId,
    pub steps: Vec<Step>,
    pub depth: usize,
    /// The loops and `switch` statements around the current one, from the outside in.
    pub enclosing: Vec<Enclosing>,
    labels: HashMap<&'a str, Target>,
    targets: u32,
    /// The destructors of the objects that are alive, oldest first.
    pub destructors: Vec<Step>,
    /// The current expression may run before or after its neighbours, so it ends no value.
    pub is_unordered: bool,
    /// The function's body, while the current text may have points.
    pub home: Option<Span>,
}

pub struct Enclosing {
    pub exit: Target,
    /// A `switch` has none.
    pub next: Option<Target>,
    pub cases: Vec<Target>,
    pub default: Option<Target>,
    /// How many [`Walk::destructors`] a jump to its end leaves alone.
    pub outer: usize,
}

/// `same` are the definitions of all the routine's instantiations.
pub fn describe(
    model: &mut Model,
    routine: RoutineId,
    same: &[NodeId],
    is_editable: bool,
) -> Vec<Step> {
    let (tree, ast) = (model.tree, model.tree.ast);
    let bodies = Vec::from_iter(same.iter().filter_map(|it| ast[*it].children.last().copied()));
    let body = ast.body(same[0]).filter(|it| is_editable && points::is_written(tree, *it));
    let mut accesses = Accesses::new(model, same);
    let mut walk = Walk {
        tree,
        memory: keeping::memory(&mut accesses, routine, same),
        accesses,
        routine,
        steps: Vec::new(),
        depth: 0,
        enclosing: Vec::new(),
        labels: HashMap::new(),
        targets: 0,
        destructors: Vec::new(),
        is_unordered: false,
        home: body.map(|it| tree.span(it)),
    };
    same.iter().for_each(|&definition| walk.heading(definition));
    let setting = if tree.cxx { Setting::Free } else { Setting::Declaration };
    walk.point(body.and_then(|it| points::at_start(tree, it)), setting, Role::Frame);
    walk.statement(&bodies, None);
    walk.destroy(0);
    walk.steps
}

impl Walk<'_, '_> {
    /// What a function does beside its body.
    fn heading(&mut self, definition: NodeId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let Some((_, before)) = ast[definition].children.split_last() else { return };
        tree.parameters_of(definition).into_iter().for_each(|it| self.occupies(ast[it].ty));
        if !tree.cxx {
            // The lengths in the parameters' types.
            return self.all(before);
        }
        let special = ast[definition].decl.filter(|it| ast[*it].kind == DeclKind::SpecialMember);
        let Some((member, class)) = special.and_then(|it| Some((it, ast[it].parent?))) else {
            return;
        };
        match objects::life_of(tree, member) {
            Life::Construction => {
                let parts = self.parts_of(class, Life::Construction);
                self.steps.extend(parts);
                let initializers = before.iter().filter(|it| ast[**it].kind.is_expression());
                initializers.for_each(|&it| self.full_expression(it));
            }
            Life::Destruction => {
                let parts = self.parts_of(class, Life::Destruction);
                self.destructors.extend(parts);
                self.occupies(ast[class].ty);
            }
            Life::Assignment => {}
        }
    }

    fn parts_of(&mut self, class: DeclId, life: Life) -> Vec<Step> {
        self.accesses.model.implied(objects::of_parts(self.tree, class, life))
    }

    pub fn point(&mut self, span: Option<Span>, setting: Setting, role: Role) {
        let (flow, routine) = (&mut self.accesses.model.flow, self.routine);
        self.steps.extend(span.map(|span| flow.add_point(Point { span, setting, role, routine })));
    }

    pub fn without_points(&mut self, describe: impl FnOnce(&mut Self)) {
        let home = self.home.take();
        describe(self);
        self.home = home;
    }

    pub fn apart(&mut self, describe: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        self.depth += 1;
        describe(self);
        self.depth -= 1;
        std::mem::replace(&mut self.steps, outer)
    }

    pub fn perhaps(&mut self, describe: impl FnOnce(&mut Self)) {
        let steps = self.apart(describe);
        self.steps.extend((!steps.is_empty()).then(|| Step::perhaps(steps)));
    }

    /// Describes what each instantiation has in one place.
    pub fn each(&mut self, same: &[NodeId], describe: impl Fn(&mut Self, NodeId)) {
        match same {
            [only] => describe(self, *only),
            _ => same.iter().for_each(|&it| self.perhaps(|this| describe(this, it))),
        }
    }

    /// Runs the destructors of all but the `outer` objects, which stay alive for other paths.
    pub fn destroy(&mut self, outer: usize) {
        self.steps.extend(self.destructors.iter().skip(outer).rev().cloned());
    }

    pub fn end_scope(&mut self, outer: usize) {
        self.destroy(outer);
        self.destructors.truncate(outer);
    }

    /// Code that may do anything, at any time.
    pub fn unknown(&mut self, node: NodeId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        self.accesses.expose_all(node);
        self.steps.push(Step::unknown_call());
        let jumps = |it: NodeId| match ast[it].kind {
            NodeKind::HostOnly(_) => ast[it].tokens.clone().any(|at| tree.is(at, "goto")),
            kind => kind == NodeKind::TooDeep || points::is_label(kind),
        };
        if ast.descendants(node).any(jumps) || !tree.exits(node).is_empty() {
            self.steps.push(Flow::Jump);
        }
    }

    pub fn place(&mut self, target: Target) {
        self.steps.push(Event::Target(target).into());
    }

    pub fn label(&mut self, node: NodeId) -> Target {
        let (name, new) = (self.tree.label(node), self.new_target());
        *self.labels.entry(name).or_insert(new)
    }

    pub fn new_target(&mut self) -> Target {
        self.targets += 1;
        Target(self.targets)
    }
}
