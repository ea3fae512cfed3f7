//! The user's entities by name, and the names that host code has for them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Tree;
use crate::ast::{Ast, DeclId, DeclKind, NodeKind};
use crate::text::Text;

/// The user's entities, by name.
#[derive(Default)]
pub struct Namesakes<'a> {
    entities: HashMap<&'a str, Vec<DeclId>>,
    /// The variables that some code names as `::x`.
    rooted: HashSet<DeclId>,
    /// The names that the code under some directive has after `this->`.
    through_this: OnceCell<HashSet<Rc<str>>>,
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
}

impl Tree<'_> {
    /// How host code names a variable, in any function that may have a region.
    pub fn host_spelling(&self, decl: DeclId) -> String {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let has_directives = |function: DeclId| {
            let method = &ast[function];
            let body = method.definition.map(|it| &ast[it].tokens);
            method.kind.is_function() && body.is_some_and(|it| !self.sites_in(it).is_empty())
        };
        let hides = |other: DeclId| {
            ast[other].kind.is_variable()
                && ast.ancestors(other).any(|it| has_directives(it) && ast.is_member(it))
        };
        if variable.kind == DeclKind::Field && self.is_named_through_this(decl) {
            if self.namesakes.of(&variable.name).any(hides) {
                return format!("this->{}", variable.name);
            }
        } else if self.cxx && variable.is_static && variable.at.is_some() && !ast.is_local(decl) {
            let root = if self.namesakes.rooted.contains(&decl) { "::" } else { "" };
            return format!("{root}{}", self.qualified_name(decl));
        }
        variable.name.clone()
    }

    /// Whether the code under some directive has `this->` before a member.
    fn is_named_through_this(&self, field: DeclId) -> bool {
        let names = self.namesakes.through_this.get_or_init(|| {
            let tokens = self.sites.iter().flat_map(|site| self.extent(site));
            let objects = tokens.filter(|&at| self.is(at, "this"));
            objects.filter_map(|at| Some(self.text.tokens.get(at + 2)?.text.clone())).collect()
        });
        names.contains(&*self.ast[field].name)
    }
}
