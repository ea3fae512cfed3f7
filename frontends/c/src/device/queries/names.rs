//! The user's entities by name, and the names that host code has for them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Tree;
use crate::ast::{Ast, DeclId, DeclKind, NodeKind, Shape};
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

    /// The scope whose own names include that of an entity.
    fn home(&self, decl: DeclId) -> Option<DeclId> {
        let is_open = |it: DeclId| matches!(self.ast[it].kind, DeclKind::Enum | DeclKind::Linkage);
        self.ast.ancestors(decl).find(|&it| !is_open(it) && !self.is_inline_namespace(it))
    }

    pub fn is_inline_namespace(&self, decl: DeclId) -> bool {
        let keyword = self.ast[decl].at.and_then(|at| at.checked_sub(2));
        self.ast[decl].kind == DeclKind::Namespace
            && keyword.is_some_and(|at| self.is(at, "inline"))
    }

    /// What has the name of an entity, or of a scope around it, just outside its unnamed namespace.
    /// No code out there can name that entity.
    pub fn eclipse(&self, decl: DeclId) -> Option<DeclId> {
        let ast = self.ast;
        let outside = |inner: DeclId| {
            let is_unnamed =
                |it: DeclId| ast[it].kind == DeclKind::Namespace && ast[it].name.is_empty();
            let around = self.home(self.home(inner).filter(|&it| is_unnamed(it))?);
            let is_beside = |&it: &DeclId| self.home(it) == around && !ast[it].name.is_empty();
            self.namesakes.of(&ast[inner].name).find(is_beside)
        };
        [decl].into_iter().chain(ast.ancestors(decl)).find_map(outside)
    }

    /// How host code names a variable, in any function that may have a region.
    pub fn host_spelling(&self, decl: DeclId) -> String {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let has_directives = |function: DeclId| {
            let method = &ast[function];
            let body = method.definition.map(|it| &ast[it].tokens);
            method.kind.is_function() && body.is_some_and(|it| !self.sites_in(it).is_empty())
        };
        let hides =
            |other: DeclId| ast.ancestors(other).any(|it| has_directives(it) && ast.is_member(it));
        if variable.kind == DeclKind::Field && self.is_named_through_this(decl) {
            if self.namesakes.of(&variable.name).any(hides) {
                return format!("this->{}", variable.name);
            }
        } else if self.cxx && variable.is_static && variable.at.is_some() && !ast.is_local(decl) {
            let name = self.full_name(decl);
            let is_outer = |it: DeclId| {
                ast[it].kind == DeclKind::Using
                    || (it != decl && !ast.is_local(it) && !ast.is_member(it))
            };
            // Only `using` lets a region see an `n` that is hidden where it starts.
            let may_be_hidden = name != variable.name || self.namesakes.of(&name).any(is_outer);
            return match self.namesakes.rooted.contains(&decl) {
                true => format!("::{name}"),
                false if may_be_hidden && self.eclipse(decl).is_none() => {
                    self.with_roots(&name, "")
                }
                false => name,
            };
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
