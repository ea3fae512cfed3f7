//! The names that the host file has for the user's variables and types.
//!
//! A launch stands at its directive, and tables stand at the end of the file. What a region wrote
//! may find something else in those places, so a name is qualified there, or else refused.

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeKind, Shape};
use crate::device::Outcome;

impl Tree<'_> {
    /// How host code names a variable, in any function that may have a region.
    pub fn host_spelling(&self, decl: DeclId) -> String {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        if variable.kind == DeclKind::Field {
            return self.member_spelling(decl);
        }
        if !self.cxx || !variable.is_static || variable.at.is_none() || ast.is_local(decl) {
            return variable.name.clone();
        }
        let name = self.full_name(decl);
        let is_outer = |it: DeclId| {
            ast[it].kind == DeclKind::Using
                || (it != decl && !ast.is_local(it) && !ast.is_member(it))
        };
        // Only `using` lets a region see an `n` that is hidden where it starts.
        let may_be_hidden = name != variable.name || self.namesakes.of(&name).any(is_outer);
        match self.namesakes.is_rooted(decl) {
            true => format!("::{name}"),
            false if may_be_hidden && self.eclipse(decl, 0).is_none() => self.with_roots(&name, ""),
            false => name,
        }
    }

    /// A member has its plain name, which reads best, unless a region had reason to write more.
    fn member_spelling(&self, field: DeclId) -> String {
        let (ast, name) = (self.ast, &self.ast[field].name);
        let places = self.selections(field);
        let mut hidden = places.iter().filter_map(|&at| self.hidden_member(field, at));
        if let Some(base) = hidden.find_map(|(class, _)| self.base_name(class, field)) {
            return format!("this->{base}::{name}");
        }
        let has_directives = |function: DeclId| {
            let body = ast[function].definition.map(|it| &ast[it].tokens);
            ast[function].kind.is_function() && body.is_some_and(|it| !self.sites_in(it).is_empty())
        };
        let competes = |other: DeclId| match ast[other].kind {
            DeclKind::TypeParameter | DeclKind::ValueParameter => true,
            _ if ast.is_local(other) => {
                ast.ancestors(other).any(|it| has_directives(it) && ast.is_member(it))
            }
            // A clause may mean this one, as a template's plain names skip its bases.
            _ => self.home(other).is_none_or(|it| !ast[it].kind.is_class()),
        };
        match !places.is_empty() && self.namesakes.of(name).any(competes) {
            true => format!("this->{name}"),
            false => name.clone(),
        }
    }

    /// The tokens at which the code under some directive has a member after `this->` or a class.
    fn selections(&self, field: DeclId) -> Vec<usize> {
        let ast = self.ast;
        let all = self.namesakes.selections.get_or_init(|| {
            let extents = Vec::from_iter(self.sites.iter().map(|site| self.extent(site)));
            let members = ast.nodes.iter().filter(|it| it.kind == NodeKind::Member);
            let places = members.filter_map(|it| Some((it.decl?, it.tokens.clone().last()?)));
            let is_selected = |at: usize| {
                self.is(at.wrapping_sub(1), "::") || self.is(at.wrapping_sub(2), "this")
            };
            let is_governed = |at: usize| extents.iter().any(|it| it.contains(&at));
            places.filter(|&(_, at)| is_selected(at) && is_governed(at)).collect()
        });
        all.iter().filter(|it| it.0 == field).map(|it| it.1).collect()
    }

    /// If `Base::x` at a token is not what `this->x` would be: the class of `this`, and the cause.
    fn hidden_member(&self, field: DeclId, at: usize) -> Option<(DeclId, DeclId)> {
        let (_, class) = self.method_at(at).ok().filter(|_| self.is(at - 1, "::"))?;
        let owner = self.ast[field].parent?;
        let (mut others, own) = (self.with_bases(class), self.with_bases(owner));
        let is_repeated = others.iter().filter(|&&it| it == owner).count() > 1;
        others.retain(|it| !own.contains(it));
        let cause = self.member_among(&others, &self.ast[field].name);
        Some((class, cause.or(is_repeated.then_some(field))?))
    }

    /// The word by which a class, and each instantiation of it, finds the base that has a field.
    fn base_name(&self, class: DeclId, field: DeclId) -> Option<&str> {
        let (ast, classes) = (self.ast, self.with_bases(class));
        let base = &ast[ast[field].parent?];
        let is_plain = ast[class].pattern.is_none()
            && base.at.is_some_and(|at| self.is(at, &base.name))
            && classes.iter().filter(|&&it| ast[it].name == base.name).count() == 1
            && self.member_among(&classes, &base.name).is_none();
        is_plain.then_some(&base.name)
    }

    /// A class and all its bases, each as often as an object has it.
    pub fn with_bases(&self, class: DeclId) -> Vec<DeclId> {
        let bases = self.ast[class].record.iter().flat_map(|it| &it.bases);
        let inherited = bases.flat_map(|&(base, _)| match self.ast[base].shape {
            Shape::Record(base) => self.with_bases(base),
            _ => Vec::new(),
        });
        inherited.chain([class]).collect()
    }

    fn member_among(&self, classes: &[DeclId], name: &str) -> Option<DeclId> {
        let ast = self.ast;
        let is_listed = |home| classes.iter().flat_map(|&it| ast.patterns(it)).any(|it| it == home);
        self.namesakes.of(name).find(|&it| {
            ast[it].kind != DeclKind::Using
                && !self.is_constructor(it)
                && self.home(it).is_some_and(is_listed)
        })
    }

    /// The scope whose own names include that of an entity.
    fn home(&self, decl: DeclId) -> Option<DeclId> {
        let is_open = |it: DeclId| matches!(self.ast[it].kind, DeclKind::Enum | DeclKind::Linkage);
        self.ast.ancestors(decl).find(|&it| !is_open(it) && !self.is_inline_namespace(it))
    }

    /// What has the name of an entity, or of a scope around it, just outside its unnamed namespace,
    /// or is brought there by a directive before the token `at`. No code there can name that entity.
    fn eclipse(&self, decl: DeclId, at: usize) -> Option<DeclId> {
        let ast = self.ast;
        let outside = |inner: DeclId| {
            let unnamed = self.home(inner).filter(|&it| self.is_unnamed_namespace(it))?;
            let name = &ast[inner].name;
            let is_apart = |&it: &DeclId| self.home(it) != Some(unnamed) && !name.is_empty();
            let mut others = self.namesakes.of(name).filter(is_apart).peekable();
            others.peek()?;
            let around = self.home(unnamed);
            let opened = self.opened_in(around, at);
            others.find(|&it| {
                self.home(it) == around
                    || (ast[it].at < Some(at) && opened.contains(&self.home(it)))
            })
        };
        [decl].into_iter().chain(ast.ancestors(decl)).find_map(outside)
    }

    /// A namespace, and those whose names it has at a token through `using namespace`.
    fn opened_in(&self, namespace: Option<DeclId>, at: usize) -> Vec<Option<DeclId>> {
        let ast = self.ast;
        let earlier = ast.outer_declarations().into_iter().filter(|&it| ast[it].tokens.start < at);
        let written = earlier.filter_map(|node| {
            let directive =
                ast[node].decl.filter(|&it| ast[it].kind == DeclKind::UsingDirective)?;
            let named = ast[*ast[node].children.last()?].decl?;
            Some((self.home(directive), self.aliased_namespace(named)?))
        });
        let unnamed = self.namesakes.of("").filter(|&it| self.is_unnamed_namespace(it));
        let directives = Vec::from_iter(written.chain(unnamed.map(|it| (self.home(it), it))));
        let mut opened = vec![namespace];
        while let Some(&(_, next)) = directives
            .iter()
            .find(|(from, to)| opened.contains(from) && !opened.contains(&Some(*to)))
        {
            opened.push(Some(next));
        }
        opened
    }

    /// Fails if a launch's `spelling` of a variable would not find what a region does at a token.
    pub fn check_nameable(&self, decl: DeclId, spelling: &str, at: usize) -> Outcome<()> {
        match self.ast[decl].kind {
            DeclKind::Field => self.check_member(decl, spelling, at),
            _ if self.ast[decl].is_static => self.check_eclipse(decl, at, at),
            _ => Ok(()),
        }
    }

    /// Fails for an entity that the tables at the end of the host file could not name.
    pub fn check_nameable_at_end(&self, decl: DeclId, at: usize) -> Outcome<()> {
        self.check_eclipse(decl, usize::MAX, at)
    }

    fn check_member(&self, field: DeclId, spelling: &str, at: usize) -> Outcome<()> {
        let name = &self.ast[field].name;
        let place =
            (at..self.text.tokens.len()).find(|&it| self.is(it, name) && !self.is(it + 1, "::"));
        let hidden = place.and_then(|at| self.hidden_member(field, at));
        let is_found = |class| spelling.contains("::") && self.base_name(class, field).is_some();
        let Some((_, other)) = hidden.filter(|&(class, _)| !is_found(class)) else {
            return Ok(());
        };
        let message = format!("rex cannot tell this `{name}` of a base from another in its class");
        let error = self.unsupported(at, message).label(self.decl_span(other), "this one");
        Err(error.help("bind a local reference to it before the region"))
    }

    fn check_eclipse(&self, decl: DeclId, named_at: usize, at: usize) -> Outcome<()> {
        let Some(other) = self.eclipse(decl, named_at).filter(|_| !self.ast.is_local(decl)) else {
            return Ok(());
        };
        let name = &self.ast[other].name;
        let message =
            format!("rex cannot tell the `{name}` of an unnamed namespace from the one outside it");
        let error = self.unsupported(at, message).label(self.decl_span(other), "this one");
        Err(error.help("rename one of them"))
    }
}
