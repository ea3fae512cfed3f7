//! Variables whose values are known before the program runs.

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::library;

impl Tree<'_> {
    /// The value of an integer variable that can never have another.
    pub fn constant_value(&self, decl: DeclId) -> Option<i128> {
        self.ast[decl].nodes.iter().find_map(|&node| self.ast[node].value)
    }

    /// Whether device code can have a variable as a constant of its own, in the place of a copy.
    pub fn is_constant(&self, decl: DeclId) -> bool {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let ty = &ast[variable.ty];
        let is_number = ty.shape.is_integer() || matches!(ty.shape, Shape::Real { .. });
        if variable.kind != DeclKind::Variable || !ty.is_const || ty.is_volatile || !is_number {
            return false;
        }
        let is_literal =
            |(_, value)| ast.descendants(value).all(|part| self.is_literal(part, decl));
        !self.is_root(decl)
            && (self.constant_value(decl).is_some()
                || (ast.is_member(decl) && self.is_constexpr(decl))
                || (!ast.is_local(decl)
                    && !ast.is_member(decl)
                    && self.initialized(decl).is_some_and(is_literal)))
    }

    /// Whether a variable outside any function is fixed data, which the device file can repeat.
    pub fn is_table(&self, decl: DeclId) -> bool {
        let (ast, ty) = (self.ast, self.ast[decl].ty);
        let is_literal =
            |(_, value)| ast.descendants(value).all(|part| self.is_literal(part, decl));
        ast[ty].is_const
            && !ast[ty].is_volatile
            && !ast.holds_pointers(ty)
            && !ast.is_local(decl)
            && (!ast.is_member(decl) || self.is_constexpr(decl))
            && !self.is_root(decl)
            && (ast.is_member(decl) || self.initialized(decl).is_some_and(is_literal))
    }

    pub fn is_constexpr(&self, variable: DeclId) -> bool {
        let is_word = |(node, value): (NodeId, NodeId)| {
            (self.ast[node].tokens.start..self.ast[value].tokens.start)
                .any(|at| self.is(at, "constexpr"))
        };
        self.initialized(variable).is_some_and(is_word)
    }

    fn is_literal(&self, node: NodeId, within: DeclId) -> bool {
        let ast = self.ast;
        match (ast[node].kind, ast[node].decl) {
            _ if ast[node].value.is_some() => true,
            (NodeKind::Name, Some(decl)) => ast[decl].at < ast[within].at && self.is_constant(decl),
            (kind, _) => !matches!(kind, NodeKind::Name | NodeKind::Call | NodeKind::Member),
        }
    }

    /// Whether C++ computes an initial value only when the program runs.
    pub fn is_computed(&self, value: NodeId) -> bool {
        let ast = self.ast;
        let says = |decl: DeclId, word| {
            let mut nodes = ast.patterns(decl).flat_map(|it| &ast[it].nodes);
            nodes.any(|&node| ast[node].tokens.clone().any(|at| self.is(at, word)))
        };
        let is_run = |decl: DeclId| match ast[decl].at {
            None => library::routine(&ast[decl].name).is_some(),
            Some(_) => {
                self.is_written(decl) && !says(decl, "constexpr") && !self.is_defaulted(decl)
            }
        };
        let is_late = |node: NodeId| match (ast[node].kind, ast[node].decl) {
            (NodeKind::Call, Some(callee)) => is_run(callee),
            (NodeKind::Name, Some(decl)) if ast[decl].kind == DeclKind::Variable => {
                ast[decl].at.is_some()
                    && ast[ast[decl].ty].shape.is_arithmetic()
                    && !ast.holds_pointers(ast[value].ty)
                    && !self.is_constant(decl)
                    && !says(decl, "constexpr")
            }
            _ => false,
        };
        self.cxx && ast.descendants(value).any(is_late)
    }
}
