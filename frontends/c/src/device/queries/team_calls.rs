//! The functions that may start a team, and the calls of them that a whole block can make.

use std::cell::RefCell;
use std::collections::HashMap;

use rex_ir::directives::{ClauseKind, Leaf};

use super::Tree;
use crate::ast::{Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::sites::Site;

/// What [`Tree::may_get_team_form`] has answered.
#[derive(Default)]
pub struct Starters(RefCell<HashMap<DeclId, bool>>);

impl Tree<'_> {
    pub fn may_get_team_form(&self, function: DeclId) -> bool {
        if let Some(&known) = self.starters.0.borrow().get(&function) {
            return known;
        }
        // A recursive call stays a plain one.
        self.starters.0.borrow_mut().insert(function, false);
        let (ast, decl) = (self.ast, &self.ast[function]);
        let is_named = matches!(decl.kind, DeclKind::Function | DeclKind::Method)
            && !self.is_library(function)
            && self.variants_of(function).is_empty()
            && self.binding_of(function).is_none();
        let starts = |&node: &NodeId| match (ast.body(node), &self.options.team_exports) {
            (Some(body), _) => self.may_start_team(body),
            _ if !self.is_procedure(function) => false,
            (None, Some(exports)) => exports.contains(&self.team_form_name(function)),
            // What stands in for a missing team form names the function by itself.
            (None, None) => {
                !self.is_mangled(function) || self.namesakes.of(&decl.name).count() == 1
            }
        };
        let node = decl
            .definition
            .or(decl.nodes.last().copied())
            .filter(|_| is_named && self.options.offers_team_forms);
        let may = node.filter(starts).is_some_and(|node| self.suits_team(function, node));
        self.starters.0.borrow_mut().insert(function, may);
        may
    }

    /// For a function that lowering has as a procedure.
    pub fn team_form_name(&self, function: DeclId) -> String {
        let name = rex_ir::team_form_name(&self.ast[function].name);
        if !(self.is_mangled(function) && self.ast[function].external) {
            return name;
        }
        // Other files know only the name, so it must tell overloads apart.
        format!("{name}_{}", &blake3::hash(self.link_name(function).as_bytes()).to_hex()[..6])
    }

    fn may_start_team(&self, body: NodeId) -> bool {
        let ast = self.ast;
        let shares = |site: &Site| {
            let shares =
                |leaf: &Leaf| leaf.is_free_loop() || matches!(leaf, Leaf::Parallel | Leaf::For);
            site.directive.leaves.iter().any(shares)
                && site.directive.clause(ClauseKind::Seq).is_none()
                && self.options.followed.has(site.directive.standard())
        };
        let sites = self.sites_in(&ast[body].tokens);
        // All threads leave with a value that one of them computes.
        let has_no_value =
            |&it: &NodeId| ast.parts(it).0 == NodeKind::Braces || *ast.shape(it) == Shape::Void;
        let is_odd_return = |it: NodeId| {
            ast[it].kind == NodeKind::Return && ast[it].children.iter().any(has_no_value)
        };
        let starts = sites.iter().any(shares) || self.holds_team_call(body);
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
        let is_callee = |&it: &DeclId| call.kind == NodeKind::Call && self.may_get_team_form(it);
        let Some(callee) = call.decl.filter(is_callee) else { return false };
        let arguments = ast.arguments(node);
        let is_spelled = match self.is_procedure(callee) {
            true => self.is(call.tokens.start, &ast[callee].name),
            false => {
                arguments.len() == ast.parameters(callee).len()
                    && self.has_plain_object(node, callee)
            }
        };
        let is_passed = |&it: &NodeId| {
            !ast[it].tokens.is_empty() && (self.is_harmless(it) || self.is_value(node, it))
        };
        is_spelled && arguments.iter().all(is_passed)
    }

    /// The object that a call writes before the name of its method.
    pub fn called_object(&self, call: NodeId) -> Option<NodeId> {
        let ast = self.ast;
        let name = ast.operands(call).find(|&it| ast.names_callee(call, it))?;
        let object = ast.operands(ast.bare(name)).next();
        // A template's arguments are operands too.
        let (start, end) = (ast[name].tokens.start, ast[name].tokens.end);
        object.filter(|&it| {
            ast[it].tokens.start == start && (start + 1..end).contains(&ast[it].tokens.end)
        })
    }

    /// Whether a call needs no object, or has one of its method's own class that all threads reach.
    fn has_plain_object(&self, call: NodeId, callee: DeclId) -> bool {
        let (ast, function) = (self.ast, &self.ast[callee]);
        let has_object = function.kind == DeclKind::Method && !function.is_static;
        let Some(object) = self.called_object(call) else {
            let own = || self.method_at(ast[call].tokens.start).ok().map(|it| it.1);
            return !has_object || own() == function.parent;
        };
        let ty = match *ast.shape(ast.written(object)) {
            Shape::Pointer(target) => target,
            _ => ast[ast.written(object)].ty,
        };
        has_object
            && self.is_harmless(object)
            && function.parent.map(Shape::Record).as_ref() == Some(&ast[ty].shape)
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
    pub fn is_value(&self, call: NodeId, argument: NodeId) -> bool {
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
