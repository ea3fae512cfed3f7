//! Finds what a name stands for, through use and host association and implicit typing.

use std::collections::HashSet;

use rex_ir::directives::{Leaf, Standard};
use rex_ir::{Diagnostic, Span};

use super::scope::Unseen;
use super::{EntityId, EntityKind, Names, ScopeId};
use crate::ast::{self, Name, mentions};
use crate::error::{Result, invalid, undeclared};
use crate::program::GlobalName;
use crate::typing::library::{Library, Provided};

/// What a `use` statement leads to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Module {
    Source(ScopeId),
    Library(Library),
    Missing,
}

/// The type that a first letter implies.
pub enum Implied<'p> {
    /// By a rule of this scope.
    Stated(ScopeId, &'p ast::TypeSpec),
    Integer,
    Real,
}

impl<'p> Names<'p> {
    /// The entities that a name stands for in a scope. There are several only if some are generic.
    pub fn lookup(&mut self, scope: ScopeId, name: &Name) -> Result<Vec<EntityId>> {
        let (mut found, mut guessed) = (Vec::new(), Vec::new());
        for each in self.chain(scope) {
            let outermost = !found.is_empty();
            let mut hides = false;
            for entity in self.visible(each, name)? {
                match &self[entity].kind {
                    EntityKind::Generic(_) => found.push(entity),
                    // The libraries claim whole prefixes, so any real declaration comes first.
                    EntityKind::Provided(Provided::HostOnly) => guessed.push(entity),
                    EntityKind::Unknown(unseen) if !outermost => {
                        return Err(self.unknown(name, unseen));
                    }
                    kind => {
                        hides = true;
                        if !outermost || matches!(kind, EntityKind::Type(_)) {
                            found.push(entity);
                        }
                    }
                }
            }
            if hides {
                break;
            }
        }
        Ok(if found.is_empty() { guessed } else { found })
    }

    /// The first of those. Most names are a scope's own variables, which need no search.
    pub fn first(&mut self, scope: ScopeId, name: &Name) -> Result<Option<EntityId>> {
        match self[scope].names.get(&name.key).map(Vec::as_slice) {
            Some(&[own]) if matches!(self[own].kind, EntityKind::Object(_)) => Ok(Some(own)),
            _ => Ok(self.lookup(scope, name)?.first().copied()),
        }
    }

    /// Whether a name that scalar arguments follow is a variable or constant.
    pub fn is_data(&mut self, scope: ScopeId, name: &Name) -> Result<bool> {
        Ok(self.first(scope, name)?.is_some_and(|entity| match &self[entity].kind {
            EntityKind::Object(object) => object.dimensions.is_some(),
            EntityKind::Alias { .. } | EntityKind::Bound(_) => true,
            _ => false,
        }))
    }

    /// What a scope declares under a name or gets from modules, without its hosts.
    pub(super) fn visible(&mut self, scope: ScopeId, name: &Name) -> Result<Vec<EntityId>> {
        let mut found = self[scope].names.get(&name.key).cloned().unwrap_or_default();
        let extensible = |entity: &EntityId| {
            matches!(self[*entity].kind, EntityKind::Generic(_) | EntityKind::Type(_))
        };
        if self[scope].uses.is_empty() || (!found.is_empty() && !found.iter().any(extensible)) {
            return Ok(found);
        }
        let key = (scope, name.key.clone());
        if !self.used.contains_key(&key) {
            let entities = self.use_associated(scope, name)?;
            self.used.insert(key.clone(), entities);
        }
        found.extend(&self.used[&key]);
        Ok(found)
    }

    fn use_associated(&mut self, scope: ScopeId, name: &Name) -> Result<Vec<EntityId>> {
        let uses = self[scope].uses.clone();
        let mut found = Vec::new();
        for statement in &uses {
            for item in statement.items.iter().filter(|item| item.local.key() == name.key) {
                let remote = Name::new(&item.remote.key(), name.span);
                let entities = self.exported(scope, statement, &remote)?;
                if entities.is_empty() && matches!(item.local, ast::GenericName::Name(_)) {
                    let source = match self.module(scope, statement)? {
                        Module::Source(module) => self.miss_modules(module),
                        Module::Missing => {
                            self.program.miss(&statement.module.key, self[scope].file);
                            None
                        }
                        Module::Library(_) => None,
                    };
                    let unseen = source.unwrap_or_else(|| Unseen::Module(statement.module.clone()));
                    found.push(self.add_unlisted(scope, name, EntityKind::Unknown(unseen)));
                }
                found.extend(entities);
            }
            let same_module = uses.iter().filter(|other| other.module.key == statement.module.key);
            let mut listed = same_module.flat_map(|other| &other.items);
            if !statement.only && !listed.any(|item| item.remote.key() == name.key) {
                found.extend(self.exported(scope, statement, name)?);
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn exported(
        &mut self,
        scope: ScopeId,
        statement: &ast::Use,
        name: &Name,
    ) -> Result<Vec<EntityId>> {
        match self.module(scope, statement)? {
            Module::Source(module) if self[module].exports(&name.key) => {
                if self.searching.contains(&module) {
                    let name = &statement.module;
                    return Err(invalid(
                        name.span,
                        format!("module `{name}` uses itself, directly or through others"),
                    ));
                }
                self.depth.enter(statement.module.span)?;
                self.searching.push(module);
                let found = self.visible(module, name);
                self.searching.pop();
                self.depth.leave();
                found
            }
            Module::Library(library) => {
                let compiler = self.program.settings(self[scope].file).descriptors;
                let provided = library.provides(&name.key, compiler).map(EntityKind::Provided);
                Ok(Vec::from_iter(provided.map(|kind| self.add_unlisted(scope, name, kind))))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// A module that a scope or its hosts use, and that offers an entity under its own name.
    pub fn exporter(&mut self, scope: ScopeId, entity: EntityId) -> Option<&'p Name> {
        let name = self[entity].name.clone();
        self.chain(scope).into_iter().find_map(|each| {
            let uses = self[each].uses.clone();
            let offers =
                |it: &&ast::Use| self.exported(each, it, &name).is_ok_and(|it| it == [entity]);
            uses.into_iter().find(offers).map(|it| &it.module)
        })
    }

    pub(super) fn module(&mut self, scope: ScopeId, statement: &ast::Use) -> Result<Module> {
        let key = std::ptr::from_ref(statement);
        if let Some(module) = self.modules.get(&key) {
            return Ok(*module);
        }
        let name = &statement.module;
        // rex supplies OpenACC's modules only with its directives. The host compiler's own differ.
        let file = self[scope].file;
        let is_supplied = |library: &Library| {
            !matches!(library, Library::OpenAcc)
                || self.program.is_compiled(file)
                || self.program.file(file).followed.has(Standard::OpenAcc)
        };
        let library = Library::named(&name.key).filter(is_supplied);
        let module = match library.filter(|_| statement.intrinsic != Some(false)) {
            Some(library) => Module::Library(library),
            None if self.program.is_compiled(file) => self.compiled_module(scope, name)?,
            None => {
                match self.program.find(&GlobalName::Module(name.key.clone()), file, name.span)? {
                    Some((file, unit)) => Module::Source(self.global_scope(file, unit)?),
                    None => self.compiled_module(scope, name)?,
                }
            }
        };
        self.modules.insert(key, module);
        Ok(module)
    }

    /// The error for a name that nothing in sight declares. A procedure gets one for all its uses.
    pub fn not_found(&mut self, scope: ScopeId, name: &Name, what: &str) -> Diagnostic {
        if let Some(unseen) = self.miss_modules(scope) {
            return self.unknown(name, &unseen);
        }
        let key = (self.enclosing_unit(scope), name.key.clone());
        let first = self.undeclared.entry(key).or_insert_with(|| name.clone());
        undeclared(first.span, format!("`{first}` is not declared{what}"))
    }

    /// What a name that stands alone means here. An unknown one becomes a variable by implicit
    /// typing.
    pub fn entity(&mut self, scope: ScopeId, name: &Name) -> Result<EntityId> {
        if let Some(entity) = self.lookup(scope, name)?.first() {
            return Ok(*entity);
        }
        if self.implied(scope, name).is_none() || self.unseen_source(scope).is_some() {
            return Err(self.not_found(scope, name, ""));
        }
        let own = self.enclosing_unit(scope);
        let host = self[own].parent.filter(|host| {
            self[*host].unit.is_some_and(|unit| mentions::in_block(&unit.body).contains(&name.key))
        });
        Ok(self.amend(host.unwrap_or(own), name, |_| {}))
    }

    pub fn implied(&self, scope: ScopeId, name: &Name) -> Option<Implied<'p>> {
        let letter = *name.key.as_bytes().first()?;
        for each in self.chain(scope) {
            let scope = &self[each];
            let covers = |rule: &&&ast::ImplicitRule| {
                rule.letters.iter().any(|(a, z)| (*a..=*z).contains(&letter))
            };
            if let Some(rule) = scope.implicit.iter().find(covers) {
                return Some(Implied::Stated(each, &rule.ty));
            }
            if scope.implicit_none {
                return None;
            }
            if scope.is_interface || scope.is_module() {
                break;
            }
        }
        Some(if (b'i'..=b'n').contains(&letter) { Implied::Integer } else { Implied::Real })
    }

    /// The members of a common block, as the nearest scope that has it names them.
    pub fn common_members(&self, scope: ScopeId, block: &str, span: Span) -> Result<Vec<EntityId>> {
        let scopes = self.chain(scope);
        let members = scopes.iter().find_map(|scope| self[*scope].commons.get(block));
        members.cloned().ok_or_else(|| {
            undeclared(span, format!("common block `/{block}/` is not declared here"))
        })
    }

    /// The declarative directives of one kind that reach a scope. The nearest come last.
    pub fn reaching(&mut self, from: ScopeId, leaf: Leaf) -> Vec<(ScopeId, &'p ast::Construct)> {
        let scopes = if self.program.has_directive(leaf) { self.behind(from) } else { Vec::new() };
        let directives = scopes
            .into_iter()
            .flat_map(|scope| self[scope].directives.iter().map(move |each| (scope, *each)));
        directives.filter(|(_, construct)| construct.directive.has_leaf(leaf)).collect()
    }

    /// A scope, its hosts, and the modules that they use, directly or not. The nearest come last.
    pub fn behind(&mut self, from: ScopeId) -> Vec<ScopeId> {
        let (mut scopes, mut seen) = (Vec::new(), HashSet::new());
        for scope in self.chain(from).into_iter().rev() {
            self.with_modules(scope, &mut seen, &mut scopes);
        }
        scopes
    }

    fn with_modules(
        &mut self,
        scope: ScopeId,
        seen: &mut HashSet<ScopeId>,
        scopes: &mut Vec<ScopeId>,
    ) {
        for statement in self[scope].uses.clone() {
            if let Ok(Module::Source(module)) = self.module(scope, statement)
                && seen.insert(module)
            {
                self.with_modules(module, seen, scopes);
            }
        }
        scopes.push(scope);
    }
}
