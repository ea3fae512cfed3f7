//! Finds the types and procedures that a choice at run time may fall on, in the whole program.

use std::collections::BTreeSet;

use super::{EntityId, EntityKind, Names, ScopeId};
use crate::ast::{self, Attribute, Name, ProgramUnit, SpecKind, StmtKind, TypeKind, UnitKind};
use crate::error::Result;
use crate::program::{GlobalName, is_separate};

impl<'p> Names<'p> {
    /// A type and all that extend it, each after its parent.
    pub fn family(&mut self, root: EntityId) -> Result<Vec<EntityId>> {
        let (mut family, mut next) = (vec![root], 0);
        while let Some(&parent) = family.get(next) {
            for (file, name) in self.program.extending(&self[parent].name.key) {
                let defines = |unit: &ProgramUnit| {
                    let mut all = unit.specification.iter();
                    all.any(|it| matches!(&it.kind, SpecKind::Type(it) if it.name.key == name))
                };
                for scope in self.scopes_where(file, &defines)? {
                    for entity in self[scope].names.get(&name).cloned().unwrap_or_default() {
                        if let EntityKind::Type(definition) = self[entity].kind
                            && let Some(written) = definition.parent()
                            && self.lookup(scope, written).is_ok_and(|it| it.contains(&parent))
                            && !family.contains(&entity)
                        {
                            family.push(entity);
                        }
                    }
                }
            }
            next += 1;
        }
        Ok(family)
    }

    /// The procedures that the program may pass or point at, and that have so many dummy arguments.
    pub fn referenced_procedures(&mut self, dummies: usize) -> Result<Vec<EntityId>> {
        let mut found = Vec::new();
        for (file, name) in self.program.referenced() {
            let is_it = |unit: &ProgramUnit| {
                unit.name.key == name
                    && unit.is_procedure()
                    && (unit.heading.dummies.len() == dummies || is_separate(unit))
            };
            for scope in self.scopes_where(file, &is_it)? {
                let Some(unit) = self[scope].unit else { continue };
                found.push(match self[scope].parent {
                    None => self.external(scope, &unit.name, true)?,
                    Some(host) => {
                        let mut named = self[host].names[&name].iter().copied();
                        let own =
                            named.find(|it| matches!(self[*it].kind, EntityKind::Procedure(_)));
                        let Some(own) = own else { continue };
                        own
                    }
                });
            }
        }
        Ok(found)
    }

    /// Those of a file's units, but for any that the program takes from another file.
    fn scopes_where(
        &mut self,
        file: usize,
        is_wanted: &dyn Fn(&ProgramUnit) -> bool,
    ) -> Result<Vec<ScopeId>> {
        let mut pending = Vec::from_iter(self.program.file(file).units.iter().map(|it| vec![it]));
        let mut scopes = Vec::new();
        while let Some(path) = pending.pop() {
            let unit = path[path.len() - 1];
            pending.extend(unit.contains.iter().map(|inner| [&path[..], &[inner]].concat()));
            if is_wanted(unit) && self.is_taken(file, path[0])? {
                scopes.push(self.scope_at(file, &path)?);
            }
        }
        scopes.reverse();
        Ok(scopes)
    }

    fn is_taken(&self, file: usize, unit: &ProgramUnit) -> Result<bool> {
        let name = match unit.kind {
            UnitKind::Module => GlobalName::Module(unit.name.key.clone()),
            UnitKind::Function | UnitKind::Subroutine => {
                GlobalName::External(unit.name.key.clone())
            }
            _ => return Ok(true),
        };
        Ok(self
            .program
            .find(&name, self.program.own(), unit.name.span)?
            .is_some_and(|it| it.0 == file))
    }

    pub fn is_for_device(&self, procedure: EntityId) -> bool {
        matches!(self[procedure].kind, EntityKind::Procedure(unit) if unit.is_for_device())
    }

    /// Whether it is a dummy procedure or a procedure pointer.
    pub fn is_procedure_variable(&self, entity: EntityId) -> bool {
        let Some(object) = self.object(entity) else { return false };
        if object.is_procedure() {
            return object.is_dummy || object.has(&Attribute::Pointer);
        }
        // Being called is enough to make a dummy one.
        let is_plain = object.attributes.iter().all(|it| **it == Attribute::Optional);
        let scope = &self[self[entity].scope];
        object.is_dummy
            && object.dimensions.is_none()
            && is_plain
            && scope
                .called
                .get_or_init(|| called_names(scope.unit))
                .contains(&self[entity].name.key)
    }

    /// The procedure or interface body that gives a procedure variable or component its interface.
    pub fn interface_of(
        &mut self,
        scope: ScopeId,
        ty: Option<&'p ast::TypeSpec>,
        own: Option<EntityId>,
    ) -> Result<Option<EntityId>> {
        let Some(TypeKind::Procedure(Some(name))) = ty.map(|it| &it.kind) else { return Ok(own) };
        let found = self.lookup(scope, name)?;
        for entity in found {
            match &self[entity].kind {
                EntityKind::Procedure(_) | EntityKind::InterfaceBody(_) => return Ok(Some(entity)),
                EntityKind::Object(object) => {
                    let (ty, own) = (object.ty, object.interface);
                    self.depth.enter(name.span)?;
                    let interface = self.interface_of(self[entity].scope, ty, own);
                    self.depth.leave();
                    return interface;
                }
                _ => {}
            }
        }
        // As in `procedure(real)`.
        Ok(None)
    }
}

/// The names that a unit calls, or that are followed by what could be a function's arguments.
fn called_names(unit: Option<&ProgramUnit>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    ast::walk(unit.map_or(&[], |it| &it.body), &mut |stmt| {
        let mut note = |name: Option<&Name>| names.extend(name.map(|it| it.key.clone()));
        if let StmtKind::Call { procedure, .. } = &stmt.kind {
            note(procedure.as_name());
        }
        for reference in ast::mentions::applications(&stmt.kind) {
            if let ast::ExprKind::Apply { base, arguments } = &reference.kind {
                note(base.as_name().filter(|_| arguments.iter().all(|it| it.as_expr().is_some())));
            }
        }
    });
    names
}
