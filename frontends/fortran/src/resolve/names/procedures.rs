//! Finds the procedure that a name or an interface stands for, and its scope.

use super::{EntityId, EntityKind, Names, Object, ScopeId};
use crate::ast::{Attribute, Construct, Name};
use crate::error::{ADD_SOURCE, Result, invalid, undeclared};
use crate::program::{GlobalName, binding_label, is_separate};

impl<'p> Names<'p> {
    /// The external procedure of this name, wherever the tree has it.
    pub fn external(&mut self, from: ScopeId, name: &Name, declared: bool) -> Result<EntityId> {
        let global = GlobalName::External(name.key.clone());
        let Some((file, unit)) = self.program.find(&global, self[from].file, name.span)? else {
            if !declared && self.unseen_source(from).is_some() {
                return Err(self.not_found(from, name, ""));
            }
            return Err(undeclared(
                name.span,
                format!(
                    "device code calls `{}`, which has no Fortran source in this tree",
                    name.key
                ),
            )
            .help(format!("{ADD_SOURCE}; or move the call out of the region"))
            .tree_wide());
        };
        let scope = self.global_scope(file, unit)?;
        if !self.externals.contains_key(&scope) {
            let entity = self.add_unlisted(scope, &unit.name, EntityKind::Procedure(unit));
            self.externals.insert(scope, entity);
        }
        Ok(self.externals[&scope])
    }

    /// The procedure with the code that an interface stands for. A C function has only its
    /// interface.
    pub fn definition(
        &mut self,
        from: ScopeId,
        procedure: EntityId,
        name: &Name,
    ) -> Result<EntityId> {
        let EntityKind::InterfaceBody(body) = self[procedure].kind else {
            return Ok(procedure);
        };
        if !is_separate(body) {
            return match binding_label(body) {
                Some(label) => Ok(self.labelled(from, label, name)?.unwrap_or(procedure)),
                None => self.external(from, name, true),
            };
        }
        let mut owner = self[procedure].scope;
        let ancestor = self
            .chain(owner)
            .last()
            .and_then(|module| self[*module].unit)
            .map(|unit| unit.name.key.clone());
        let global =
            GlobalName::Separate { ancestor: ancestor.unwrap_or_default(), name: name.key.clone() };
        if let Some((file, submodule)) = self.program.find(&global, self[owner].file, name.span)? {
            owner = self.global_scope(file, submodule)?;
        }
        let mut named = self[owner].names.get(&name.key).into_iter().flatten().copied();
        named.find(|entity| matches!(self[*entity].kind, EntityKind::Procedure(_))).ok_or_else(
            || {
                undeclared(name.span, format!("no submodule in this tree defines `{name}`"))
                    .help(ADD_SOURCE)
                    .tree_wide()
            },
        )
    }

    /// The Fortran procedure with a binding label, which is external or in a module.
    pub fn labelled(
        &mut self,
        from: ScopeId,
        label: String,
        name: &Name,
    ) -> Result<Option<EntityId>> {
        let global = GlobalName::Label(label.clone());
        let Some((file, unit)) = self.program.find(&global, self[from].file, name.span)? else {
            return Ok(None);
        };
        let Some(inner) =
            unit.contains.iter().find(|each| binding_label(each).as_ref() == Some(&label))
        else {
            return self.external(from, &Name::new(unit.name.text(), name.span), true).map(Some);
        };
        let module = self.global_scope(file, unit)?;
        self.specific(module, &inner.name).map(Some)
    }

    pub fn specific(&mut self, scope: ScopeId, name: &Name) -> Result<EntityId> {
        let is_specific = |kind: &EntityKind| {
            matches!(kind, EntityKind::Procedure(_) | EntityKind::InterfaceBody(_))
        };
        let found = self.lookup(scope, name)?;
        match found.into_iter().find(|entity| is_specific(&self[*entity].kind)) {
            Some(entity) => Ok(entity),
            None => self.external(scope, name, false),
        }
    }

    /// The `routine` directives for a procedure, with their scopes: its own, and those that name it or
    /// stand in an interface for it in any scope that has been opened, as its callers' have.
    pub fn routine_directives(&mut self, procedure: EntityId) -> Vec<(ScopeId, &'p Construct)> {
        let (name, own) = (self[procedure].name.clone(), self.procedure_scope(procedure).ok());
        let is_external = self.externals.values().any(|it| *it == procedure);
        let mut found = Vec::new();
        for scope in own.into_iter().chain(self.scopes().filter(|it| Some(*it) != own)) {
            let is_interface = self[scope].is_interface
                && self[scope].unit.is_some_and(|it| it.name.key == name.key);
            let is_inside = Some(scope) == own || (is_external && is_interface);
            let mut directives = self[scope].directives.clone();
            directives.retain(|it| it.is_routine_for(&name, is_inside));
            if !directives.is_empty() && (is_inside || self.may_name(scope, procedure, is_external))
            {
                found.extend(directives.into_iter().map(|it| (scope, it)));
            }
        }
        found
    }

    /// Whether a procedure's name means it in a scope.
    fn may_name(&mut self, scope: ScopeId, procedure: EntityId, is_external: bool) -> bool {
        let found = self.lookup(scope, &self[procedure].name.clone()).unwrap_or_default();
        let is_other = |it: &EntityId| matches!(self[*it].kind, EntityKind::Procedure(_));
        found.contains(&procedure) || (is_external && !found.iter().any(is_other))
    }

    pub fn procedure_scope(&mut self, procedure: EntityId) -> Result<ScopeId> {
        let host = self[procedure].scope;
        match self[procedure].kind.clone() {
            // An external procedure is an entity of its own scope, which already exists.
            EntityKind::Procedure(unit) => Ok(self.subprogram_scope(host, unit)),
            EntityKind::InterfaceBody(unit) => {
                let scope = self.subprogram_scope(host, unit);
                self[scope].is_interface = !is_separate(unit);
                Ok(scope)
            }
            EntityKind::Dispatcher(dispatcher) => self.procedure_scope(dispatcher.interface),
            EntityKind::StatementFunction { dummies, .. } => {
                self.statement_function_scope(procedure, &dummies)
            }
            _ => {
                let name = &self[procedure].name;
                Err(invalid(name.span, format!("`{name}` is not a procedure")))
            }
        }
    }

    /// A statement function's dummies have the types that their names have outside it.
    fn statement_function_scope(
        &mut self,
        function: EntityId,
        dummies: &[&'p Name],
    ) -> Result<ScopeId> {
        if let Some(scope) = self.statement_functions.get(&function) {
            return Ok(*scope);
        }
        let host = self[function].scope;
        let scope = self.nested(host);
        for name in dummies {
            let outside = self.lookup(host, name)?.first().and_then(|entity| self.object(*entity));
            let (ty, length) = outside.map_or((None, None), |object| (object.ty, object.length));
            let attributes = vec![&Attribute::Value];
            let dummy = self.amend(scope, name, |object| {
                *object = Object { ty, length, attributes, is_dummy: true, ..Object::default() }
            });
            self[scope].dummies.push(dummy);
        }
        self.statement_functions.insert(function, scope);
        Ok(scope)
    }
}
