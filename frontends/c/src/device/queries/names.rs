//! The user's entities by name.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::Tree;
use crate::ast::{Ast, DeclId, DeclKind, NodeKind, Shape};
use crate::text::Text;

/// The user's entities, by name.
#[derive(Default)]
pub struct Namesakes<'a> {
    entities: HashMap<&'a str, Vec<DeclId>>,
    /// The variables that some code names as `::x`.
    rooted: HashSet<DeclId>,
    /// Each member that the code under some directive has after `this->` or a class, and where.
    pub(super) selections: OnceCell<Vec<(DeclId, usize)>>,
}

impl<'a> Namesakes<'a> {
    pub fn new(ast: &'a Ast, text: &Text) -> Self {
        let mut namesakes = Self::default();
        for (index, decl) in ast.decls.iter().enumerate().filter(|it| it.1.at.is_some()) {
            namesakes.entities.entry(&decl.name).or_default().push(DeclId(index));
        }
        let rooted = ast
            .nodes
            .iter()
            .filter(|it| it.kind == NodeKind::Name && text.is(it.tokens.start, "::"));
        namesakes.rooted.extend(rooted.filter_map(|it| it.decl));
        namesakes
    }

    pub fn of(&self, name: &str) -> impl Iterator<Item = DeclId> {
        self.entities.get(name).into_iter().flatten().copied()
    }

    pub fn is_rooted(&self, variable: DeclId) -> bool {
        self.rooted.contains(&variable)
    }
}

impl Tree<'_> {
    /// Whether several entities have a name, so that it could find the wrong one in text that has
    /// moved. In C, tags are apart from other names, and so are fields.
    pub fn is_contested(&self, name: &str, is_tag: bool) -> bool {
        let ast = self.ast;
        let counts = |&it: &DeclId| match (ast[it].kind, &ast[ast[it].ty].shape) {
            (DeclKind::Record | DeclKind::Enum, _) => self.cxx || is_tag,
            _ if !self.cxx => !is_tag && ast[it].kind != DeclKind::Field,
            (DeclKind::Typedef, &(Shape::Record(tag) | Shape::Enum(tag))) => {
                ast[tag].name != name || ast[tag].parent != ast[it].parent
            }
            _ => !self.is_constructor(it),
        };
        let written = |it: DeclId| ast.patterns(it).last().and_then(|it| ast[it].at);
        let mut places = self.namesakes.of(name).filter(counts).map(written);
        !name.is_empty() && places.next().is_some_and(|first| places.any(|it| it != first))
    }

    /// The current instantiation's own form of a local variable. Inside a type that depends on no
    /// parameter, clang goes on naming the template's.
    pub fn instance_variable(&self, decl: DeclId) -> DeclId {
        let (ast, function) = (self.ast, self.instance.and_then(|it| self.ast[it].decl));
        let is_own = |&it: &DeclId| {
            ast[it].at == ast[decl].at && ast.ancestors(it).any(|it| Some(it) == function)
        };
        let is_foreign = function.is_some() && ast[decl].kind.is_variable() && !is_own(&decl);
        let mut twins = self.namesakes.of(&ast[decl].name).filter(|_| is_foreign);
        twins.find(is_own).unwrap_or(decl)
    }

    pub fn is_inline_namespace(&self, decl: DeclId) -> bool {
        let keyword = self.ast[decl].at.and_then(|at| at.checked_sub(2));
        self.ast[decl].kind == DeclKind::Namespace
            && keyword.is_some_and(|at| self.is(at, "inline"))
    }

    pub fn is_unnamed_namespace(&self, decl: DeclId) -> bool {
        self.ast[decl].kind == DeclKind::Namespace && self.ast[decl].name.is_empty()
    }
}
