//! What belongs to the standard libraries and the system's headers.

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::library;
use crate::preprocess::Origin;
use crate::preprocess::lexer::{Kind, closing};

impl Tree<'_> {
    /// A program may declare a library function by itself, as in `double sqrt();`.
    pub fn is_library(&self, callee: DeclId) -> bool {
        let (ast, function) = (self.ast, &self.ast[callee]);
        let defined = ast.patterns(callee).any(|each| ast[each].definition.is_some());
        let known =
            function.kind == DeclKind::Function && library::routine(&function.name).is_some();
        !defined && (function.at.is_none() || known || (!self.cxx && function.nodes.is_empty()))
    }

    /// Whether an entity is a class of the standard library that the device has too.
    pub fn is_library_class(&self, decl: DeclId) -> bool {
        let class = &self.ast[decl];
        class.kind.is_class() && class.at.is_none() && library::provides_class(&class.name)
    }

    /// Whether an entity is a type trait or a constant of a library class, or a part of one.
    pub fn is_library_constant(&self, decl: DeclId) -> bool {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        let in_std = ast
            .ancestors(decl)
            .any(|it| ast[it].kind == DeclKind::Namespace && ast[it].name == "std");
        let is_trait = ast.ancestors(decl).chain([decl]).any(|it| library::is_trait(&ast[it].name));
        let is_member = entity.kind.is_variable()
            && entity
                .parent
                .is_some_and(|class| library::provides_member(&ast[class].name, &entity.name));
        entity.at.is_none() && in_std && (is_trait || is_member)
    }

    /// Whether a node comes from a system macro that the device has too, such as `DBL_MAX`,
    /// which GCC writes as a `long double`.
    pub fn is_system_constant(&self, node: NodeId) -> bool {
        let tokens = &self.ast[node].tokens;
        tokens.len() == 1 && self.is_system_macro(tokens.start)
    }

    /// The condition of a statement that is an `assert`.
    pub fn asserted(&self, statement: NodeId) -> Option<NodeId> {
        let (ast, at) = (self.ast, self.ast[statement].tokens.start);
        let fails = |&it: &NodeId| {
            let callee = ast[it].children.last().and_then(|&last| ast[ast.bare(last)].decl);
            matches!(ast[it].kind, NodeKind::If | NodeKind::Conditional)
                && callee.is_some_and(|it| ast[it].name == "__assert_fail")
        };
        let is_whole = self.is(at, "assert")
            && self.is_system_macro(at)
            && closing(self.text.tokens, at + 1).is_some_and(|end| self.is(end + 1, ";"));
        let test = is_whole.then(|| ast.descendants(statement).find(fails))??;
        ast[test].children.first().copied()
    }

    pub fn is_system_macro(&self, at: usize) -> bool {
        let token = self.text.tokens.get(at).filter(|token| token.kind == Kind::Name);
        let definition = token.and_then(|token| self.macros.get(&token.text));
        definition.is_some_and(|definition| {
            definition.origin == Origin::System
                && (definition.shape().parameters.is_none() || self.is(at + 1, "("))
        })
    }
}
