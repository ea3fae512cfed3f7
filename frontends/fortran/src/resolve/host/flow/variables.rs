//! What each name of host code stands for, and which code can reach each variable.

use std::collections::HashSet;

use rex_ir::host_flow::{Reach, VariableId};
use rustc_hash::FxHashMap;

use super::Model;
use super::implied::Unseen;
use crate::ast::mentions::designated;
use crate::ast::{self, Attribute, Name, TypeKind, Upper};
use crate::resolve::names::{EntityId, EntityKind, Object, ScopeId};
use crate::typing::library::Provided;

/// What a generic interface can give another meaning, for derived types.
const OPERATORS: &str = "** * / + - // == /= < <= > >= .not. .and. .or. .eqv. .neqv.";

#[derive(Clone, Debug)]
pub enum Meaning {
    Variable(EntityId, VariableId),
    /// An associate name, for parts of these. There are none for a constant.
    Parts(Vec<VariableId>),
    /// Also whatever is declared out of sight.
    Procedure,
}

#[derive(Default)]
pub struct Variables {
    meanings: FxHashMap<EntityId, Meaning>,
    /// The names that are neither declared nor typed implicitly.
    undeclared: HashSet<(ScopeId, String)>,
    unseen: FxHashMap<VariableId, Unseen>,
    pub volatile: HashSet<VariableId>,
    has_generics: FxHashMap<ScopeId, bool>,
}

impl Variables {
    pub fn of(&self, entity: EntityId) -> Option<VariableId> {
        self.meanings.get(&entity)?.whole()
    }
}

impl Meaning {
    pub fn whole(&self) -> Option<VariableId> {
        match self {
            Meaning::Variable(_, variable) => Some(*variable),
            _ => None,
        }
    }

    pub fn variables(&self) -> &[VariableId] {
        match self {
            Meaning::Variable(_, variable) => std::slice::from_ref(variable),
            Meaning::Parts(variables) => variables,
            Meaning::Procedure => &[],
        }
    }
}

impl<'p> Model<'_, 'p> {
    /// Of a name that stands alone, which implicit typing may make a variable.
    pub(super) fn meaning(&mut self, scope: ScopeId, name: &Name) -> Meaning {
        if let Some(entity) = self.declared(scope, name) {
            return self.meaning_of(entity);
        }
        let key = (scope, name.key.clone());
        if !self.variables.undeclared.contains(&key)
            && let Ok(entity) = self.names.entity(scope, name)
        {
            return self.meaning_of(entity);
        }
        self.variables.undeclared.insert(key);
        Meaning::Procedure
    }

    pub(super) fn declared(&mut self, scope: ScopeId, name: &Name) -> Option<EntityId> {
        self.names.first(scope, name).ok()?
    }

    pub(super) fn meaning_of(&mut self, entity: EntityId) -> Meaning {
        if let Some(known) = self.variables.meanings.get(&entity) {
            return known.clone();
        }
        let meaning = match &self.names[entity].kind {
            EntityKind::Object(object) if object.is_constant() => Meaning::Parts(Vec::new()),
            EntityKind::Object(object) if !object.is_procedure() => {
                Meaning::Variable(entity, self.new_variable(entity, &object.clone()))
            }
            EntityKind::Alias { selector, .. } => {
                let (selector, scope) = (*selector, self.names[entity].scope);
                let outside = self.names[scope].parent.unwrap_or(scope);
                let roots = designated(selector).into_iter();
                let roots = Vec::from_iter(roots.filter_map(|it| self.declared(outside, it)));
                let parts = roots.into_iter().map(|it| self.meaning_of(it).variables().to_vec());
                Meaning::Parts(parts.flatten().collect())
            }
            EntityKind::Provided(
                Provided::Integer { .. }
                | Provided::Character(_)
                | Provided::NullAddress
                | Provided::IeeeClass(Some(_)),
            ) => Meaning::Parts(Vec::new()),
            _ => Meaning::Procedure,
        };
        self.variables.meanings.insert(entity, meaning.clone());
        meaning
    }

    /// Whether it is a variable of a procedure or main program that only its names reach.
    pub(super) fn is_local(&self, entity: EntityId) -> bool {
        let scope = &self.names[self.names[entity].scope];
        let is_own = |it: &Object| !(it.is_dummy || has_other_names(it));
        !scope.is_module() && self.names.object(entity).is_some_and(is_own)
    }

    fn new_variable(&mut self, entity: EntityId, object: &Object<'p>) -> VariableId {
        let (name, scope) = (self.names[entity].name.clone(), self.names[entity].scope);
        let unseen = self.unseen_in_variable(entity);
        let own_scope = self.names.enclosing_unit(scope);
        let owner = &self.names[own_scope];
        let (is_result, is_main) = (owner.result == Some(entity), owner.is_main_program());
        let unit = owner.unit.filter(|_| !owner.is_module());
        let saves_locals = self.program.settings(owner.file).saves_locals;
        let reach = match unit.map(|unit| self.routine(own_scope, unit)) {
            _ if has_other_names(object) || unseen == Unseen::Finalizer => Reach::Anywhere,
            None => Reach::Global,
            Some(routine) if is_result || (object.is_dummy && !object.has(&Attribute::Value)) => {
                Reach::Caller { routine, is_whole: takes_size_from_caller(object) }
            }
            Some(routine) if !is_main && (saves_locals || self.names.is_saved(scope, object)) => {
                Reach::Saved(routine)
            }
            Some(routine) => Reach::Call(routine),
        };
        let variable = self.flow.add_variable(name.text(), reach);
        self.give_shape(variable, entity, object);
        self.variables.unseen.extend((unseen > Unseen::None).then_some((variable, unseen)));
        self.variables.volatile.extend(object.has(&Attribute::Volatile).then_some(variable));
        variable
    }

    /// Whether a statement that names the variable may call a procedure that it does not name.
    pub(super) fn may_hide_call(&mut self, scope: ScopeId, variable: VariableId) -> bool {
        match self.variables.unseen.get(&variable) {
            None => false,
            Some(Unseen::Generics) => self.has_generics(scope),
            Some(_) => true,
        }
    }

    pub(super) fn has_generics(&mut self, scope: ScopeId) -> bool {
        *self.variables.has_generics.entry(scope).or_insert_with(|| {
            let operators = OPERATORS.split(' ').map(|it| format!("operator({it})"));
            operators.chain(["assignment(=)".into()]).any(|key| {
                let found = self.names.lookup(scope, &Name::new(&key, Default::default()));
                !found.is_ok_and(|found| found.is_empty())
            })
        })
    }
}

fn has_other_names(object: &Object) -> bool {
    use Attribute::{Asynchronous, Pointer, Target, Volatile};
    object.attributes.iter().any(|it| matches!(it, Asynchronous | Pointer | Target | Volatile))
        || object.common.is_some()
        || object.declare_target.is_some()
        || object.is_resident
        || object.unsupported.is_some()
        || object.equivalenced
        || object.cray_pointer.is_some()
        || object.is_cray_pointer
        || object.thread_private
}

/// Sequence association lets any other dummy argument be shorter than its actual one.
fn takes_size_from_caller(object: &Object) -> bool {
    let is_numeric =
        |ty: &ast::TypeSpec| !matches!(ty.kind, TypeKind::Character { .. } | TypeKind::Assumed);
    let dimensions = object.dimensions.unwrap_or_default();
    object.ty.is_none_or(is_numeric) && dimensions.iter().all(|it| it.upper == Upper::Colon)
}
