//! The branches, loops and jumps of one function.

use std::collections::HashMap;

use rex_ir::Flow;
use rex_ir::host_flow::{Event, Step, Target};

use super::Model;
use super::accesses::Accesses;
use crate::ast::{Binary, DeclKind, NodeId, NodeKind};
use crate::device::queries::Tree;

/// How deeply steps may nest. They are walked on threads with an ordinary stack.
const MAX_DEPTH: usize = 200;

struct Walk<'m, 'a> {
    tree: &'a Tree<'a>,
    accesses: Accesses<'m, 'a>,
    steps: Vec<Step>,
    depth: usize,
    /// The loops and `switch` statements around the current one, from the outside in.
    enclosing: Vec<Enclosing>,
    labels: HashMap<&'a str, Target>,
    targets: u32,
    /// An object has been declared whose destructor may run wherever a block is left.
    has_objects: bool,
    /// The current expression may run before or after its neighbours, so it ends no value.
    is_unordered: bool,
}

struct Enclosing {
    exit: Target,
    /// A `switch` has none.
    next: Option<Target>,
    cases: Vec<Target>,
    default: Option<Target>,
}

pub(super) fn function(model: &mut Model, function: NodeId) -> Vec<Step> {
    let (tree, accesses) = (model.tree, Accesses::new(model, function));
    let (steps, depth, enclosing, labels, targets, has_objects, is_unordered) = Default::default();
    let mut walk = Walk {
        tree,
        accesses,
        steps,
        depth,
        enclosing,
        labels,
        targets,
        has_objects,
        is_unordered,
    };
    walk.all(&tree.ast[function].children);
    walk.steps
}

impl Walk<'_, '_> {
    fn all(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|&node| self.node(node));
    }

    fn in_any_order(&mut self, nodes: &[NodeId]) {
        let outer = self.is_unordered;
        self.is_unordered |= nodes.len() > 1;
        self.all(nodes);
        self.is_unordered = outer;
    }

    /// Adds steps that may replace a value.
    fn effect(&mut self, steps: Vec<Step>) {
        self.steps.extend(if self.is_unordered { vec![Step::perhaps(steps)] } else { steps });
    }

    fn apart(&mut self, describe: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        self.depth += 1;
        describe(self);
        self.depth -= 1;
        std::mem::replace(&mut self.steps, outer)
    }

    fn perhaps(&mut self, describe: impl FnOnce(&mut Self)) {
        let steps = self.apart(describe);
        self.steps.extend((!steps.is_empty()).then(|| Step::perhaps(steps)));
    }

    fn node(&mut self, node: NodeId) {
        let ast = self.tree.ast;
        if let Some(steps) = self.accesses.name(node) {
            return self.steps.extend(steps);
        }
        match (ast[node].kind, &ast[node].children[..]) {
            (NodeKind::HostOnly(_) | NodeKind::TooDeep | NodeKind::OtherStatement, _) => {
                self.unknown(node)
            }
            _ if self.depth > MAX_DEPTH => self.unknown(node),
            (NodeKind::Lambda, _) => self.accesses.expose_all(node),
            (NodeKind::Declaration, children) => self.declaration(node, children),
            (NodeKind::Compound, children) => {
                self.all(children);
                self.destroy();
            }
            (NodeKind::If, _) if self.tree.site_of(node).is_some() => self.directive(node),
            (NodeKind::If | NodeKind::Conditional, _) => self.choice(node),
            (NodeKind::Binary(Binary::And | Binary::Or), [first @ .., last]) => {
                self.all(first);
                self.perhaps(|this| this.node(*last));
            }
            (kind, children) if kind.is_loop() => self.repeat(children),
            (NodeKind::Switch, [first @ .., body]) => self.switch(first, *body),
            (kind @ (NodeKind::Case | NodeKind::Default), children) => {
                let target = self.new_target();
                match self.enclosing.iter_mut().rfind(|it| it.next.is_none()) {
                    Some(switch) if kind == NodeKind::Case => switch.cases.push(target),
                    Some(switch) => switch.default = Some(target),
                    None => {}
                }
                self.place(target);
                self.all(children);
            }
            (NodeKind::Label, children) => {
                let target = self.label(node);
                self.place(target);
                self.all(children);
            }
            (NodeKind::Goto, _) => {
                let target = self.label(node);
                self.leave(Some(Event::Goto(target)));
            }
            (NodeKind::Break, _) => {
                self.leave(self.enclosing.last().map(|it| Event::Goto(it.exit)))
            }
            (NodeKind::Continue, _) => {
                self.leave(self.enclosing.iter().rev().find_map(|it| it.next).map(Event::Goto))
            }
            (NodeKind::Return, value) => {
                self.all(value);
                self.leave(Some(Event::Return));
            }
            (NodeKind::Assign(None), &[target, value]) => match self.accesses.assigned(target) {
                Some(steps) => {
                    self.node(value);
                    self.effect(steps);
                }
                None => self.in_any_order(&[value, target]),
            },
            (NodeKind::Call, _) => {
                let (call, operands) = self.accesses.call(node);
                self.in_any_order(&operands);
                self.steps.extend(self.accesses.passed_pointers(node, &operands));
                call.into_iter().for_each(|call| self.effect(vec![call]));
            }
            (NodeKind::New | NodeKind::Delete, children) => {
                self.in_any_order(children);
                self.steps.push(Step::unknown_call());
            }
            // Such as `a ?: b` and `noexcept(a)`, which need not evaluate their operands.
            (NodeKind::OtherExpression | NodeKind::Sizeof, children) => {
                children.iter().for_each(|&child| self.perhaps(|this| this.node(child)));
            }
            (NodeKind::Declarations | NodeKind::Binary(Binary::Comma), children) => {
                self.all(children)
            }
            (_, children) => self.in_any_order(children),
        }
    }

    fn unknown(&mut self, node: NodeId) {
        self.accesses.expose_all(node);
        self.steps.extend([Step::unknown_call(), Flow::Jump]);
    }

    fn declaration(&mut self, node: NodeId, children: &[NodeId]) {
        let ast = self.tree.ast;
        match ast[node].decl.map(|decl| (decl, ast[decl].kind)) {
            Some((decl, DeclKind::Variable)) if !(ast[decl].is_static || ast[decl].external) => {
                self.all(children);
                self.steps.push(self.accesses.declared(decl));
                self.has_objects |=
                    self.tree.cxx && ast.layout(ast.element(ast[decl].ty)).is_some();
            }
            // The lengths in a type are evaluated here.
            Some((_, DeclKind::Parameter | DeclKind::Typedef)) => self.all(children),
            _ => self.accesses.expose_all(node),
        }
    }

    fn directive(&mut self, probe: NodeId) {
        let (tree, children) = (self.tree, &self.tree.ast[probe].children);
        let Some((site, &clauses)) = tree.site_of(probe).zip(children.first()) else { return };
        self.steps.extend(self.accesses.listed(clauses));
        let body = self.apart(|this| this.all(tree.governed(site, probe).as_slice()));
        let region = self.accesses.model.regions.get(&site.directive.span);
        self.steps.extend(site.directive.host_steps(region.map_or(0..0, |&it| it..it + 1), body));
    }

    /// Each branch jumps to the end, as nesting them would make a long `else if` chain deep.
    fn choice(&mut self, mut node: NodeId) {
        let (tree, ast, mut end) = (self.tree, self.tree.ast, None);
        loop {
            let has_else = |other: NodeId| {
                ast[node].kind == NodeKind::Conditional
                    || tree.is(ast[other].tokens.start.wrapping_sub(1), "else")
            };
            match ast[node].children[..] {
                [ref first @ .., one, other] if has_else(other) => {
                    let end = *end.get_or_insert_with(|| self.new_target());
                    self.all(first);
                    self.perhaps(|this| {
                        this.node(one);
                        this.steps.push(Event::Goto(end).into());
                    });
                    if ast[other].kind != NodeKind::If || tree.site_of(other).is_some() {
                        break self.node(other);
                    }
                    node = other;
                }
                // In a system macro no token shows the `else`, so any part may be a branch.
                ref parts => break parts.iter().for_each(|&it| self.perhaps(|this| this.node(it))),
            }
        }
        end.into_iter().for_each(|end| self.place(end));
    }

    /// Its parts may run in any order, which covers every kind of loop.
    fn repeat(&mut self, parts: &[NodeId]) {
        let starts = |it: &NodeId| {
            let at = self.tree.ast[*it].tokens.start;
            self.tree.is(at.wrapping_sub(1), "(") && self.tree.is(at.wrapping_sub(2), "for")
        };
        let (start, rest) = parts.split_at(usize::from(parts.first().is_some_and(starts)));
        self.all(start);
        let (exit, next) = (self.new_target(), self.new_target());
        self.enclosing.push(Enclosing { exit, next: Some(next), cases: Vec::new(), default: None });
        let pass = self.apart(|this| {
            rest.iter().for_each(|&part| this.perhaps(|this| this.node(part)));
            this.place(next);
        });
        self.enclosing.pop();
        self.steps.push(Flow::Repeat(pass));
        self.place(exit);
    }

    fn switch(&mut self, first: &[NodeId], body: NodeId) {
        self.all(first);
        let exit = self.new_target();
        self.enclosing.push(Enclosing { exit, next: None, cases: Vec::new(), default: None });
        let mut steps = self.apart(|this| this.node(body));
        let Some(Enclosing { cases, default, .. }) = self.enclosing.pop() else { return };
        self.steps.extend(cases.into_iter().map(|it| Step::perhaps(vec![Event::Goto(it).into()])));
        self.steps.push(Event::Goto(default.unwrap_or(exit)).into());
        self.steps.append(&mut steps);
        self.place(exit);
    }

    fn leave(&mut self, jump: Option<Event>) {
        self.destroy();
        self.steps.push(jump.map_or(Flow::Jump, Flow::Event));
    }

    fn destroy(&mut self) {
        self.steps.extend(self.has_objects.then(Step::unknown_call));
    }

    fn place(&mut self, target: Target) {
        self.steps.push(Event::Target(target).into());
    }

    fn label(&mut self, node: NodeId) -> Target {
        let (name, new) = (self.tree.label(node), self.new_target());
        *self.labels.entry(name).or_insert(new)
    }

    fn new_target(&mut self) -> Target {
        self.targets += 1;
        Target(self.targets)
    }
}
