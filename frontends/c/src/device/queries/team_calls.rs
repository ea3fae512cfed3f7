//! The functions that may start a team, and the calls of them that a whole block can make.

use std::cell::RefCell;
use std::collections::HashMap;

use rex_ir::omp::Leaf;

use super::Tree;
use crate::ast::{Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};

/// What [`Tree::team_form_name`] has answered.
#[derive(Default)]
pub struct Starters(RefCell<HashMap<DeclId, Option<String>>>);

impl Tree<'_> {
    /// The name of a function's team form, if it may get one.
    pub fn team_form_name(&self, function: DeclId) -> Option<String> {
        if let Some(known) = self.starters.0.borrow().get(&function) {
            return known.clone();
        }
        // A recursive call stays a plain one.
        self.starters.0.borrow_mut().insert(function, None);
        let name = self.find_team_form_name(function);
        self.starters.0.borrow_mut().insert(function, name.clone());
        name
    }

    fn find_team_form_name(&self, function: DeclId) -> Option<String> {
        let (ast, decl) = (self.ast, &self.ast[function]);
        let is_plain = decl.kind == DeclKind::Function && !self.is_library(function);
        if !is_plain || !self.is_procedure(function) {
            return None;
        }
        let node = decl.definition.or(decl.nodes.last().copied())?;
        let mut name = rex_ir::team_form_name(&decl.name);
        if self.is_mangled(function) && decl.external {
            // Other files know only the name, so it must tell overloads apart.
            name = format!(
                "{name}_{}",
                &blake3::hash(self.link_name(function).as_bytes()).to_hex()[..6]
            );
        }
        let starts = match (ast.body(node), &self.options.team_exports) {
            (Some(body), _) => self.may_start_team(body),
            (None, Some(exports)) => exports.contains(&name),
            // What stands in for a missing team form names the function by itself.
            (None, None) => {
                !self.is_mangled(function) || self.namesakes.of(&decl.name).count() == 1
            }
        };
        (starts && self.suits_team(function, node)).then_some(name)
    }

    fn may_start_team(&self, body: NodeId) -> bool {
        let ast = self.ast;
        let shares = |leaf: &Leaf| matches!(leaf, Leaf::Parallel | Leaf::Loop | Leaf::For);
        let sites = self.sites_in(&ast[body].tokens);
        // All threads leave with a value that one of them computes.
        let has_no_value =
            |&it: &NodeId| ast.parts(it).0 == NodeKind::Braces || *ast.shape(it) == Shape::Void;
        let is_odd_return = |it: NodeId| {
            ast[it].kind == NodeKind::Return && ast[it].children.iter().any(has_no_value)
        };
        let starts = sites.iter().any(|it| it.directive.leaves.iter().any(shares))
            || self.holds_team_call(body);
        starts && !ast.descendants(body).any(is_odd_return)
    }

    /// Whether each thread can have the function's arguments and result for itself.
    fn suits_team(&self, function: DeclId, declaration: NodeId) -> bool {
        let ast = self.ast;
        let is_passed = |&ty: &TypeId| match ast[ty].shape {
            Shape::Record(_) => !self.cxx || self.is_trivial(ty),
            _ => true,
        };
        let is_returned = |ty: TypeId| ast[ty].shape == Shape::Void || self.is_scalar(ty);
        // A function may change the temporary behind an rvalue reference.
        let is_odd = |at| ["&&", "noexcept", "throw", "..."].iter().any(|word| self.is(at, word));
        ast.parameters(function).iter().all(is_passed)
            && ast.result(function).is_some_and(is_returned)
            && self.name_in_heading(declaration).is_some()
            && !self.heading_tokens(declaration).any(is_odd)
    }

    pub fn is_scalar(&self, ty: TypeId) -> bool {
        use Shape::{Bool, Enum, Integer, Pointer, Real};
        matches!(self.ast[ty].shape, Bool | Integer { .. } | Real { .. } | Pointer(_) | Enum(_))
    }

    pub fn name_in_heading(&self, declaration: NodeId) -> Option<usize> {
        let name = &self.ast[self.ast[declaration].decl?].name;
        self.heading_tokens(declaration).find(|&at| self.is(at, name) && self.is(at + 1, "("))
    }

    pub fn holds_team_call(&self, statement: NodeId) -> bool {
        self.ast.descendants(statement).any(|it| self.is_team_call(it))
    }

    fn is_team_call(&self, node: NodeId) -> bool {
        let (ast, call) = (self.ast, &self.ast[node]);
        let is_it = |callee: DeclId| {
            self.is(call.tokens.start, &ast[callee].name) && self.team_form_name(callee).is_some()
        };
        call.kind == NodeKind::Call
            && call.decl.is_some_and(is_it)
            && ast
                .arguments(node)
                .into_iter()
                .all(|it| self.is_harmless(it) || self.is_value(node, it))
    }

    /// Whether every thread can evaluate an argument, and gets the same.
    pub fn is_harmless(&self, argument: NodeId) -> bool {
        use NodeKind::{Call, CompoundLiteral, Lambda, New, StatementExpression};
        let ast = self.ast;
        if let (Call, &[original]) = ast.parts(argument)
            && ast[ast.bare(argument)]
                .decl
                .is_some_and(|it| self.is_constructor(it) && ast.is_implicit(it))
        {
            return self.is_harmless(original);
        }
        let makes_object = |it: NodeId| {
            matches!(ast[it].kind, CompoundLiteral | Lambda | New | StatementExpression)
        };
        !ast.may_act(argument) && !ast.descendants(argument).any(makes_object)
    }

    /// Whether one thread can evaluate an argument for the others.
    fn is_value(&self, call: NodeId, argument: NodeId) -> bool {
        let ast = self.ast;
        let position = ast.arguments(call).iter().position(|&it| it == argument);
        let parameter =
            ast[call].decl.zip(position).and_then(|(it, at)| ast.parameters(it).get(at));
        // An address may lead to a temporary of that thread.
        let is_temporary = |it: NodeId| {
            ast[it].kind == NodeKind::CompoundLiteral
                || (ast[it].kind == NodeKind::Call
                    && ast.layout(ast[it].ty).is_some()
                    && !ast.returns_reference(it))
        };
        parameter.is_some_and(|&ty| self.is_scalar(ty))
            && self.is_scalar(ast[ast.written(argument)].ty)
            && !ast.descendants(argument).any(is_temporary)
    }

    /// The team calls that an expression is sure to make, and may make before anything else.
    pub fn team_calls(&self, expression: NodeId) -> Vec<NodeId> {
        use Binary::{And, Comma, Or, ShiftLeft, ShiftRight};
        let (ast, node) = (self.ast, &self.ast[expression]);
        if self.is_team_call(expression) {
            return vec![expression];
        }
        let operands = Vec::from_iter(ast.operands(expression));
        let is_function = |it: DeclId| {
            self.is(node.tokens.start, &ast[it].name) && !self.is_system_macro(node.tokens.start)
        };
        let early = match node.kind {
            NodeKind::Binary(And | Or | Comma | ShiftLeft | ShiftRight)
            | NodeKind::Conditional
            | NodeKind::Subscript
            | NodeKind::Member => operands.get(..1),
            NodeKind::Assign(_) => operands.get(1..),
            NodeKind::Implicit
            | NodeKind::Parentheses
            | NodeKind::Cast
            | NodeKind::Unary(_)
            | NodeKind::Binary(_) => Some(&operands[..]),
            NodeKind::Call if node.decl.is_some_and(is_function) => Some(&operands[..]),
            _ => None,
        };
        early.into_iter().flatten().flat_map(|&it| self.team_calls(it)).collect()
    }
}
