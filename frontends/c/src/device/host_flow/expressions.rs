//! The steps of expressions and declarations.

use rex_ir::Flow;
use rex_ir::host_flow::{Event, Revelation, Step, VariableId};

use super::functions::{Function, is_declared_with};
use super::library;
use super::objects::{self, Life};
use super::walk::{MAX_DEPTH, Walk};
use crate::ast::{Binary, DeclKind, NodeId, NodeKind, Shape, TypeId};

impl Walk<'_, '_> {
    /// With the end of its temporaries. What a declaration makes stays alive.
    pub fn full_expression(&mut self, node: NodeId) {
        let outer = self.destructors.len();
        self.expression(node);
        if self.tree.ast[node].kind != NodeKind::Declaration {
            self.end_scope(outer);
        }
    }

    pub fn all(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|&node| self.expression(node));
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

    pub fn expression(&mut self, node: NodeId) {
        let ast = self.tree.ast;
        match self.accesses.name(node) {
            Some(steps) => self.steps.extend(steps),
            None if self.depth > MAX_DEPTH => self.unknown(node),
            None => self.operation(node),
        }
        if ast[node].kind.is_expression() {
            self.unwritten(node);
        }
    }

    fn operation(&mut self, node: NodeId) {
        let ast = self.tree.ast;
        match (ast[node].kind, &ast[node].children[..]) {
            (NodeKind::HostOnly(_) | NodeKind::TooDeep | NodeKind::OtherStatement, _) => {
                self.unknown(node)
            }
            (NodeKind::Lambda, [captures @ .., _]) => {
                self.accesses.expose_all(node);
                captures.iter().for_each(|&it| self.calls_within(it));
            }
            (NodeKind::Declaration, children) => self.declaration(node, children),
            (NodeKind::Compound, _) => self.without_points(|this| this.statement(&[node], None)),
            (NodeKind::Conditional, &[condition, one, other]) => {
                self.expression(condition);
                let [one, other] = [one, other].map(|it| self.apart(|this| this.expression(it)));
                self.steps.push(Flow::Either(one, other));
            }
            (NodeKind::Binary(Binary::And | Binary::Or), [first @ .., last]) => {
                self.all(first);
                self.perhaps(|this| this.expression(*last));
            }
            (NodeKind::Assign(None), &[target, value]) => match self.accesses.assigned(target) {
                Some(steps) => {
                    self.expression(value);
                    self.effect(steps);
                    self.unwritten(ast.bare(target));
                }
                None => self.in_any_order(&[value, target]),
            },
            (NodeKind::Call, _) => {
                let lent = self.objects_lent(node);
                let (steps, operands) = self.accesses.call(node, lent);
                self.in_any_order(&operands);
                self.steps.extend(self.accesses.passed_pointers(node, &operands));
                if !steps.is_empty() {
                    self.effect(steps);
                }
            }
            // Such as `a ?: b` and `noexcept(a)`, which need not evaluate their operands.
            (NodeKind::OtherExpression | NodeKind::Sizeof, children) => {
                children.iter().for_each(|&child| self.perhaps(|this| this.expression(child)));
            }
            (NodeKind::Binary(Binary::Comma), children) => self.all(children),
            (_, children) => self.in_any_order(children),
        }
    }

    /// What an expression does that none of its operands shows.
    fn unwritten(&mut self, node: NodeId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let (ty, operands) = (ast[node].ty, Vec::from_iter(ast.operands(node)));
        let is_pointer = |it: &NodeId| matches!(ast.shape(*it), Shape::Pointer(_));
        let is_shared =
            ast[ty].is_volatile || ast[ty].shape == Shape::HostOnly("an `_Atomic` type");
        // Clang gives the atomic built-in functions no kind of their own.
        let is_atomic = ast[node].kind == NodeKind::OtherExpression
            && matches!(&operands[..], [first, _, ..] if is_pointer(first));
        if is_shared || is_atomic {
            self.steps.push(Event::Reveals(Revelation::Synchronisation).into());
        }
        self.steps.extend(self.memory.iter().flat_map(|it| it.touches(node)));
        let is_alloca = ast[node].decl.is_some_and(|it| ast[it].name.ends_with("alloca"));
        if let Some(memory) = &self.memory
            && (is_alloca || ast[node].kind == NodeKind::CompoundLiteral && memory.is_large(ty))
        {
            // Its storage ends at no step of the model.
            self.steps.push(memory.changes_any());
            self.accesses.model.flow[self.routine].arrays.clear();
        }
        let may_convert = |it: &NodeId| {
            ast.layout(ast[*it].ty).is_some_and(|it| !it.is_plain || !it.methods.is_empty())
        };
        match ast[node].kind {
            _ if !tree.cxx => {}
            // Its first use runs its initializer.
            NodeKind::Name if ast[node].decl.is_some_and(|it| ast[it].thread_local) => {
                self.anything()
            }
            NodeKind::Call if !ast.returns_reference(node) => self.lives(ty),
            NodeKind::Braces
                if operands
                    .iter()
                    .any(|it| may_convert(it) && !library::is_value(ast, ast[*it].ty)) =>
            {
                self.anything();
                self.lives(ty);
            }
            NodeKind::Braces
            | NodeKind::Lambda
            | NodeKind::OtherExpression
            | NodeKind::CompoundLiteral => {
                let steps = self.implied(ty, Life::Construction);
                self.steps.extend(steps);
                self.lives(ty);
            }
            NodeKind::New => self.anything(),
            NodeKind::Delete => match operands.last().map(|it| ast.shape(*it)) {
                Some(&Shape::Pointer(ty)) if !objects::is_deleted_unseen(tree, ast.element(ty)) => {
                    let steps = self.implied(ty, Life::Destruction);
                    self.steps.extend(steps);
                }
                _ => self.anything(),
            },
            _ => {}
        }
    }

    /// For code whose order is not known, such as a directive's clauses.
    pub fn calls_within(&mut self, node: NodeId) {
        let (ast, outer) = (self.tree.ast, self.destructors.len());
        let is_evaluated =
            !self.tree.text.tokens.get(ast[node].tokens.start).is_some_and(|it| it.synthetic)
                || ast.descendants(node).any(|it| ast[it].kind == NodeKind::Call);
        let mut pending = vec![node];
        while let Some(each) = pending.pop() {
            match ast[each].kind {
                NodeKind::Call => {
                    self.accesses.expose_all(each);
                    let lent = self.objects_lent(each);
                    let steps = self.accesses.model.call(each, lent);
                    self.steps.extend((!steps.is_empty()).then(|| Step::perhaps(steps)));
                }
                NodeKind::HostOnly(_) | NodeKind::TooDeep => self.anything(),
                _ => {}
            }
            // A list item that is a whole object is not read.
            let is_item = ast.variable(each).is_some_and(|it| ast.layout(ast[it].ty).is_some())
                && !is_evaluated;
            if ast[each].kind.is_expression() && !is_item {
                self.unwritten(each);
            }
            pending.extend(&ast[each].children);
        }
        self.end_scope(outer);
    }

    fn declaration(&mut self, node: NodeId, children: &[NodeId]) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let outer = self.destructors.len();
        match ast[node].decl.map(|decl| (decl, ast[decl].kind)) {
            Some((decl, DeclKind::Variable)) if !(ast[decl].is_static || ast[decl].external) => {
                self.all(children);
                self.steps.push(self.accesses.declared(decl));
                // Any of its temporaries may be the variable itself, or be bound to it.
                self.destroy(outer);
                let shape = &ast[ast.element(ast[decl].ty)].shape;
                if shape.is_arithmetic() || matches!(shape, Shape::Pointer(_)) {
                    self.destructors.truncate(outer);
                }
                if !self.memory.as_ref().is_some_and(|it| it.private.contains(&decl)) {
                    self.occupies(ast[decl].ty);
                }
                self.will_be_destroyed(ast[decl].ty);
                if is_declared_with(tree, decl, "cleanup") {
                    self.destructors.push(Step::unknown_call());
                }
            }
            // The lengths in a type are evaluated here.
            Some((_, DeclKind::Parameter | DeclKind::Typedef)) => self.all(children),
            Some((_, DeclKind::Variable)) => {
                self.accesses.expose_all(node);
                self.calls_within(node);
            }
            // A structured binding.
            Some((_, DeclKind::Other))
                if tree.cxx && !tree.is(ast[node].tokens.start, "static_assert") =>
            {
                self.unknown(node);
                self.destructors.push(Step::unknown_call());
            }
            _ => self.accesses.expose_all(node),
        }
    }

    fn anything(&mut self) {
        self.steps.push(Step::unknown_call());
    }

    fn implied(&mut self, ty: TypeId, life: Life) -> Vec<Step> {
        self.accesses.model.implied(objects::of_object(self.tree, ty, life))
    }

    fn objects_lent(&mut self, call: NodeId) -> Vec<(usize, VariableId)> {
        let model = &self.accesses.model;
        let Some((memory, callee)) = self.memory.as_ref().zip(model.callee(call)) else {
            return Vec::new();
        };
        if model.functions.definition(Function::of(self.tree, callee)).is_none() {
            let Some(footprint) = model.footprint(callee) else { return Vec::new() };
            // It was declared without its parameters.
            if footprint.parameters.len() != 2 * self.tree.ast.parameters(callee).len() + 1 {
                self.steps.push(Step::unknown_call());
            }
        }
        memory.lent(call, callee)
    }

    /// A temporary of this type lives until its scope ends.
    fn lives(&mut self, ty: TypeId) {
        self.occupies(ty);
        self.will_be_destroyed(ty);
    }

    fn will_be_destroyed(&mut self, ty: TypeId) {
        let steps = self.implied(ty, Life::Destruction);
        self.destructors.extend(steps);
    }

    /// Storage must not be kept past its end, which for a container is that of its elements.
    pub fn occupies(&mut self, ty: TypeId) {
        let Some(memory) = &self.memory else { return };
        if memory.is_large(ty) || objects::holds_container(self.tree, ty) {
            self.destructors.push(memory.changes_any());
        }
    }
}
