//! Scopes, and what each name in them stands for. Nothing here has a type or a value yet.
//!
//! [`collect`] lists a scope's names when it is first needed. [`lookup`] and [`procedures`] follow
//! use, host and linkage association, and so lead to further scopes.

mod collect;
mod depth;
mod lookup;
mod procedures;
mod scope;
mod symbols;
mod targets;
mod unseen;

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};

use rex_ir::CompanionKind;

use depth::Depth;
pub use lookup::Implied;
use lookup::Module;
use scope::Entity;
pub use scope::{DeclareTarget, Dispatcher, EntityId, EntityKind, Object, Over, Scope, ScopeId};

use crate::ast::{self, Attribute, Name};
use crate::program::View;

/// The scopes that have been needed so far, from any file. The syntax trees outlive it, so the
/// addresses of their nodes serve as keys.
pub struct Names<'p> {
    program: &'p View<'p>,
    scopes: Vec<Scope<'p>>,
    entities: Vec<Entity<'p>>,
    unit_scopes: HashMap<*const ast::ProgramUnit, ScopeId>,
    construct_scopes: HashMap<*const ast::Stmt, Vec<ScopeId>>,
    statement_functions: HashMap<EntityId, ScopeId>,
    externals: HashMap<ScopeId, EntityId>,
    companions: HashMap<(EntityId, CompanionKind), EntityId>,
    dispatchers: HashMap<Dispatcher, EntityId>,
    modules: HashMap<*const ast::Use, Module>,
    /// What each name stands for through a scope's `use` statements.
    used: HashMap<(ScopeId, String), Vec<EntityId>>,
    /// The first use of each name that a unit lacks.
    undeclared: HashMap<(ScopeId, String), Name>,
    /// The modules being searched, which must not be entered again.
    searching: Vec<ScopeId>,
    /// Some scope uses a module with no source that may have any name.
    may_be_hidden: bool,
    /// The scopes that [`Self::doubt`] has searched for such modules.
    doubted: HashSet<ScopeId>,
    /// Any of the scopes has a Cray pointer.
    pub has_pointees: bool,
    /// Its callers count their own nesting here too, since all share one stack.
    pub depth: Depth,
}

impl<'p> Names<'p> {
    pub fn new(program: &'p View<'p>) -> Self {
        Self {
            program,
            scopes: Vec::new(),
            entities: Vec::new(),
            unit_scopes: HashMap::new(),
            construct_scopes: HashMap::new(),
            statement_functions: HashMap::new(),
            externals: HashMap::new(),
            companions: HashMap::new(),
            dispatchers: HashMap::new(),
            modules: HashMap::new(),
            used: HashMap::new(),
            undeclared: HashMap::new(),
            searching: Vec::new(),
            may_be_hidden: false,
            doubted: HashSet::new(),
            has_pointees: false,
            depth: Depth::default(),
        }
    }

    pub fn add_scope(&mut self, scope: Scope<'p>) -> ScopeId {
        self.scopes.push(scope);
        ScopeId(self.scopes.len() - 1)
    }

    pub fn scopes(&self) -> impl Iterator<Item = ScopeId> + use<> {
        (0..self.scopes.len()).map(ScopeId)
    }

    /// An empty scope for a construct.
    pub fn nested(&mut self, parent: ScopeId) -> ScopeId {
        self.add_scope(Scope { parent: Some(parent), file: self[parent].file, ..Scope::default() })
    }

    /// Adds an entity that no name leads to.
    pub fn add_unlisted(&mut self, scope: ScopeId, name: &Name, kind: EntityKind<'p>) -> EntityId {
        self.entities.push(Entity { name: name.clone(), scope, kind });
        EntityId(self.entities.len() - 1)
    }

    /// Another entity for a procedure, so that it can be typed again in other circumstances.
    pub fn add_form(&mut self, procedure: EntityId) -> EntityId {
        let own = self[procedure].clone();
        self.add_unlisted(own.scope, &own.name, own.kind)
    }

    pub fn add(&mut self, scope: ScopeId, name: &Name, kind: EntityKind<'p>) -> EntityId {
        let entity = self.add_unlisted(scope, name, kind);
        self[scope].names.entry(name.key.clone()).or_default().push(entity);
        entity
    }

    pub fn companion(&mut self, of: EntityId, kind: CompanionKind) -> EntityId {
        if !self.companions.contains_key(&(of, kind)) {
            let name = &self[of].name;
            let text = match (&self[of].kind, kind) {
                (EntityKind::Dispatcher(_), _) => "chosen".to_owned(),
                (_, CompanionKind::Mold) => format!("{name}_mold"),
                _ => format!("{name}_type"),
            };
            let name = Name::new(&text, name.span);
            let entity = self.add_unlisted(self[of].scope, &name, EntityKind::Companion(of, kind));
            self.companions.insert((of, kind), entity);
        }
        self.companions[&(of, kind)]
    }

    /// It is called `name` if it is new.
    pub fn dispatcher(&mut self, name: &Name, dispatcher: Dispatcher) -> EntityId {
        if !self.dispatchers.contains_key(&dispatcher) {
            let (scope, kind) = (self[dispatcher.interface].scope, dispatcher.clone());
            let entity = self.add_unlisted(scope, name, EntityKind::Dispatcher(kind));
            self.dispatchers.insert(dispatcher.clone(), entity);
        }
        self.dispatchers[&dispatcher]
    }

    pub fn object(&self, entity: EntityId) -> Option<&Object<'p>> {
        match &self[entity].kind {
            EntityKind::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The object of this name that the scope itself declares.
    pub fn own_object(&self, scope: ScopeId, key: &str) -> Option<EntityId> {
        self[scope].names.get(key)?.iter().copied().find(|entity| self.object(*entity).is_some())
    }

    /// Changes what the scope knows about an object, which is declared if it is new.
    pub fn amend(
        &mut self,
        scope: ScopeId,
        name: &Name,
        change: impl FnOnce(&mut Object<'p>),
    ) -> EntityId {
        let known = self.own_object(scope, &name.key);
        let entity =
            known.unwrap_or_else(|| self.add(scope, name, EntityKind::Object(Box::default())));
        if let EntityKind::Object(object) = &mut self[entity].kind {
            change(object);
        }
        entity
    }

    /// A scope and its hosts, from the inside out.
    pub fn chain(&self, scope: ScopeId) -> Vec<ScopeId> {
        std::iter::successors(Some(scope), |scope| self[*scope].parent).collect()
    }

    /// The innermost program unit or subprogram at or around a scope.
    pub fn enclosing_unit(&self, scope: ScopeId) -> ScopeId {
        self.chain(scope).into_iter().find(|each| self[*each].unit.is_some()).unwrap_or(scope)
    }

    /// Whether a variable keeps its value for the life of the program.
    pub fn is_saved(&self, scope: ScopeId, object: &Object) -> bool {
        let scope = &self[scope];
        scope.is_module()
            || scope.is_main_program()
            || (scope.saves_all && !object.is_dummy)
            || object.has(&Attribute::Save)
            || object.is_initialized()
            || object.common.is_some()
    }
}

macro_rules! index {
    ($id:ident, $item:ident, $table:ident) => {
        impl<'p> Index<$id> for Names<'p> {
            type Output = $item<'p>;

            fn index(&self, id: $id) -> &$item<'p> {
                &self.$table[id.0]
            }
        }

        impl<'p> IndexMut<$id> for Names<'p> {
            fn index_mut(&mut self, id: $id) -> &mut $item<'p> {
                &mut self.$table[id.0]
            }
        }
    };
}

index!(ScopeId, Scope, scopes);
index!(EntityId, Entity, entities);
