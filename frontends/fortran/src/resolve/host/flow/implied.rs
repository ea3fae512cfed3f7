//! The calls that no statement spells: those of operators, assignment, bindings and finalizers.

use std::collections::HashMap;

use super::Model;
use crate::ast::{self, Attribute, Binding, ExprKind, GuardKind, Name, TypeKind};
use crate::resolve::names::{EntityId, EntityKind, Implied, ScopeId};
use crate::typing::library::{Provided, is_mpi_handle};

/// The code that may run when an object is used, though no statement calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    None,
    /// That of any generic operator or assignment in scope.
    Generics,
    Bindings,
    Finalizer,
}

/// A type as it was declared, with the scope of its names. `None` for one of the intrinsic types.
type Declared<'p> = Option<(ScopeId, &'p ast::TypeSpec)>;

/// What is known of each derived type.
pub type Types = HashMap<EntityId, Unseen>;

impl<'p> Model<'_, 'p> {
    pub(super) fn unseen_in_variable(&mut self, entity: EntityId) -> Unseen {
        self.declared_type(entity).map_or(Unseen::None, |(scope, ty)| self.unseen_in(scope, ty))
    }

    /// Of the part that a designator selects. `None` if that may be a procedure.
    pub(super) fn unseen_in_part(&mut self, scope: ScopeId, part: &ast::Expr) -> Option<Unseen> {
        Some(
            self.type_of(scope, part)?
                .map_or(Unseen::None, |(scope, ty)| self.unseen_in(scope, ty)),
        )
    }

    /// Whether the unit in a statement's control list is a character variable.
    pub(super) fn is_internal_file(&mut self, scope: ScopeId, control: &[ast::Argument]) -> bool {
        let is_unit = |it: &&ast::Argument| it.keyword.as_ref().is_none_or(|it| it.key == "unit");
        let unit = control.iter().find(is_unit).and_then(ast::Argument::as_expr);
        let ty = unit.and_then(|unit| self.type_of(scope, unit)).flatten();
        ty.is_some_and(|(_, ty)| matches!(ty.kind, TypeKind::Character { .. }))
    }

    /// A group's name is no entity, as that of a format would be.
    pub(super) fn names_a_namelist(&mut self, scope: ScopeId, control: &[ast::Argument]) -> bool {
        let second = control.get(1).filter(|it| it.keyword.is_none());
        let name = second.and_then(|it| it.as_expr()?.as_name());
        name.is_some_and(|name| self.declared(scope, name).is_none())
            || control.iter().flat_map(|it| &it.keyword).any(|keyword| keyword.key == "nml")
    }

    pub(super) fn declared_type(&mut self, entity: EntityId) -> Declared<'p> {
        let (name, scope) = (&self.names[entity].name, self.names[entity].scope);
        match (self.names.object(entity)?.ty, self.names.implied(scope, name)) {
            (Some(ty), _) => Some((scope, ty)),
            (None, Some(Implied::Stated(scope, ty))) => Some((scope, ty)),
            (None, _) => None,
        }
    }

    fn type_of(&mut self, scope: ScopeId, part: &ast::Expr) -> Option<Declared<'p>> {
        match &part.kind {
            ExprKind::Name(name) => {
                let Some(&entity) = self.names.lookup(scope, name).ok()?.first() else {
                    return (!self.names.has_unseen_but_mpi(scope)).then_some(None);
                };
                match self.names[entity].kind {
                    EntityKind::Object(_) => Some(self.declared_type(entity)),
                    EntityKind::Provided(_) => Some(None),
                    EntityKind::Alias { guard: Some(GuardKind::Type(ty)), .. } => {
                        Some(Some((scope, ty)))
                    }
                    EntityKind::Alias { selector, .. } => {
                        self.type_of(self.names[self.names[entity].scope].parent?, selector)
                    }
                    _ => None,
                }
            }
            ExprKind::Apply { base, .. } => self.type_of(scope, base),
            ExprKind::Integer { .. } | ExprKind::Real { .. } | ExprKind::Character { .. } => {
                Some(None)
            }
            ExprKind::Member { base, name } => match self.type_of(scope, base)? {
                Some((scope, ast::TypeSpec { kind: TypeKind::Derived { name: ty, .. }, .. })) => {
                    self.component(scope, ty, name).map(Some)
                }
                _ => matches!(&*name.key, "re" | "im" | "len" | "kind").then_some(None),
            },
            _ => None,
        }
    }

    /// The type of a data component.
    fn component(&mut self, scope: ScopeId, ty: &'p Name, name: &Name) -> Declared<'p> {
        let has_it = |it: &&ast::Declaration| it.entities.iter().any(|it| it.name.key == name.key);
        let (scope, found) = self.inherited(scope, ty, |it| it.components.iter().find(has_it))?;
        (!matches!(found.ty.kind, TypeKind::Procedure(_))).then_some((scope, &found.ty))
    }

    /// The procedure of an object's binding, if its dynamic type cannot give it another.
    pub(super) fn bound(
        &mut self,
        scope: ScopeId,
        object: &ast::Expr,
        name: &Name,
    ) -> Option<EntityId> {
        let (scope, ty) = self.type_of(scope, object)??;
        let TypeKind::Derived { name: ty, class, .. } = &ty.kind else { return None };
        let is_it = |it: &&Binding| matches!(it, Binding::Specific { name: own, .. } if own.key == name.key);
        match self.inherited(scope, ty, |it| it.bindings.iter().find(is_it))? {
            (scope, Binding::Specific { procedure, attributes, .. })
                if !class || attributes.contains(&Attribute::NonOverridable) =>
            {
                self.names.specific(scope, procedure).ok()
            }
            _ => None,
        }
    }

    /// What `find` gives for a type or the nearest of its ancestors, with the scope of that.
    fn inherited<T>(
        &mut self,
        mut scope: ScopeId,
        mut ty: &'p Name,
        find: impl Fn(&'p ast::DerivedType) -> Option<T>,
    ) -> Option<(ScopeId, T)> {
        // In a program that is not valid, a type may extend itself.
        for _ in 0..64 {
            let entity = self.type_named(scope, ty)?;
            let EntityKind::Type(definition) = self.names[entity].kind else { return None };
            scope = self.names[entity].scope;
            if let Some(found) = find(definition) {
                return Some((scope, found));
            }
            ty = parents(definition).next().filter(|_| definition.unparsed.is_empty())?;
        }
        None
    }

    pub(super) fn type_named(&mut self, scope: ScopeId, name: &Name) -> Option<EntityId> {
        let found = self.names.lookup(scope, name).ok()?;
        found.into_iter().find(|it| !matches!(self.names[*it].kind, EntityKind::Generic(_)))
    }

    fn unseen_in(&mut self, scope: ScopeId, ty: &ast::TypeSpec) -> Unseen {
        match &ty.kind {
            TypeKind::Derived { name, class: false, .. } => self.unseen_in_type(scope, name),
            TypeKind::Procedure(_) => Unseen::Bindings,
            TypeKind::Derived { .. } | TypeKind::Unlimited | TypeKind::Assumed => Unseen::Finalizer,
            _ => Unseen::None,
        }
    }

    pub(super) fn unseen_in_type(&mut self, scope: ScopeId, name: &Name) -> Unseen {
        let Some(entity) = self.type_named(scope, name) else {
            let is_mpi = is_mpi_handle(&name.key) || name.key == "mpi_status";
            return if is_mpi { Unseen::Generics } else { Unseen::Finalizer };
        };
        let definition = match self.names[entity].kind {
            EntityKind::Type(definition) if definition.unparsed.is_empty() => definition,
            EntityKind::Provided(Provided::AddressType | Provided::HostOnly) => {
                return Unseen::Generics;
            }
            _ => return Unseen::Finalizer,
        };
        if let Some(&known) = self.types.get(&entity) {
            return known;
        }
        if self.names.depth.enter(name.span).is_err() {
            return Unseen::Finalizer;
        }
        let own = definition.bindings.iter().map(|binding| match binding {
            Binding::Final(_) => Unseen::Finalizer,
            _ => Unseen::Bindings,
        });
        let (mut unseen, scope) = (own.fold(Unseen::Generics, Ord::max), self.names[entity].scope);
        // A component may have this very type.
        self.types.insert(entity, unseen);
        for parent in parents(definition) {
            unseen = unseen.max(self.unseen_in_type(scope, parent));
        }
        for component in &definition.components {
            // A pointer's target is not finalized with it.
            let is_pointer = component.attributes.contains(&Attribute::Pointer);
            let most = if is_pointer { Unseen::Bindings } else { Unseen::Finalizer };
            unseen = unseen.max(self.unseen_in(scope, &component.ty).min(most));
        }
        self.names.depth.leave();
        self.types.insert(entity, unseen);
        unseen
    }

    /// Whether a procedure has a dummy argument that only a derived type matches.
    pub(super) fn takes_derived_type(&mut self, procedure: EntityId) -> bool {
        let Ok(scope) = self.names.procedure_scope(procedure) else { return false };
        self.names[scope].dummies.clone().into_iter().any(|dummy| {
            self.declared_type(dummy)
                .is_some_and(|it| matches!(it.1.kind, TypeKind::Derived { .. }))
        })
    }

    /// Whether a scope's variables may be finalized as it starts, and whether as it ends. A function's
    /// result counts for the first, since its caller may use its bindings.
    pub(super) fn finalizes(&mut self, scope: ScopeId) -> [bool; 2] {
        let (mut at_start, mut at_end) = (false, false);
        for entity in Vec::from_iter(self.names[scope].names.values().flatten().copied()) {
            let unseen = self.unseen_in_variable(entity);
            let Some(object) = self.names.object(entity) else { continue };
            let is_final = unseen == Unseen::Finalizer && !object.has(&Attribute::Pointer);
            if self.names[scope].result == Some(entity) {
                at_start |= unseen >= Unseen::Bindings;
            } else if object.is_dummy {
                at_start |= is_final && object.has(&Attribute::Intent(ast::Intent::Out));
                at_end |= is_final && object.has(&Attribute::Value);
            } else {
                at_end |= is_final && !self.names.is_saved(scope, object);
            }
        }
        [at_start, at_end]
    }
}

fn parents(definition: &ast::DerivedType) -> impl Iterator<Item = &Name> {
    definition.attributes.iter().filter_map(|attribute| match attribute {
        Attribute::Extends(parent) => Some(parent),
        _ => None,
    })
}
