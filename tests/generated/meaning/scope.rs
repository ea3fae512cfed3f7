//! Scopes and name lookup, by the rules of C++. Those of C are a part of them.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use super::entity::{Kind, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopeId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntityId(usize);

pub const FILE: ScopeId = ScopeId(0);

#[derive(Clone, PartialEq)]
pub enum Form {
    Namespace,
    Class,
    Enum,
    TemplateParameters,
    /// A function's parameters and its outermost block.
    Function {
        has_this: bool,
        changes_this: bool,
    },
    /// The same of a lambda. With no list, it has a default capture.
    Lambda {
        listed: Option<Vec<EntityId>>,
        has_this: bool,
    },
    /// The code under a directive.
    Construct,
    Block,
}

pub struct Entity {
    pub kind: Kind,
    pub home: ScopeId,
}

pub struct Scope {
    pub form: Form,
    pub parent: Option<ScopeId>,
    pub names: Vec<(String, EntityId)>,
    /// The namespaces of its `using` directives, with its inline and unnamed ones.
    pub used: Vec<ScopeId>,
    pub inline: Vec<ScopeId>,
    pub unnamed: Option<ScopeId>,
    pub bases: Vec<ScopeId>,
    /// A base that is a template's parameter, whose members only `this->` finds.
    pub dependent_base: Option<ScopeId>,
    /// The class has a constructor that takes a number.
    pub converts_from_number: bool,
    pub converts_to: Option<&'static str>,
}

pub struct Scopes {
    scopes: Vec<Scope>,
    entities: Vec<Entity>,
    pub current: ScopeId,
}

impl Scopes {
    pub fn new() -> Self {
        let mut this = Self { scopes: Vec::new(), entities: Vec::new(), current: FILE };
        this.add(Form::Namespace);
        this[FILE].parent = None;
        this
    }

    /// A new scope in the current one.
    pub fn add(&mut self, form: Form) -> ScopeId {
        self.scopes.push(Scope {
            form,
            parent: Some(self.current),
            names: Vec::new(),
            used: Vec::new(),
            inline: Vec::new(),
            unnamed: None,
            bases: Vec::new(),
            dependent_base: None,
            converts_from_number: false,
            converts_to: None,
        });
        ScopeId(self.scopes.len() - 1)
    }

    pub fn declare(&mut self, name: &str, kind: Kind) -> EntityId {
        self.entities.push(Entity { kind, home: self.current });
        let entity = EntityId(self.entities.len() - 1);
        self.introduce(name, entity);
        entity
    }

    /// Makes an entity known in the current scope too.
    pub fn introduce(&mut self, name: &str, entity: EntityId) {
        self.here().names.push((name.into(), entity));
    }

    pub fn here(&mut self) -> &mut Scope {
        &mut self.scopes[self.current.0]
    }

    pub fn form(&self) -> &Form {
        &self[self.current].form
    }

    /// A scope, and those around it.
    pub fn outwards(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&it| self[it].parent)
    }

    /// Whether what is declared here is a member of the file's scope, or as good as one.
    pub fn is_at_file_scope(&self) -> bool {
        self.with_inline(FILE).contains(&self.current)
    }

    /// Whether this is inside the file's unnamed namespace, which all cases share.
    pub fn is_in_shared_namespace(&self) -> bool {
        self.outwards(self.current).any(|it| Some(it) == self[FILE].unnamed)
    }

    /// Whether a name of this namespace would be ambiguous in one around it or inside it, as one of
    /// the two is inline or unnamed.
    pub fn would_be_ambiguous(&self, name: &str) -> bool {
        let opens = |&outer: &ScopeId, inner: ScopeId| {
            self[outer].inline.contains(&inner) || self[outer].unnamed == Some(inner)
        };
        let top = |from: ScopeId| {
            self.outwards(from).find(|&it| !self[it].parent.is_some_and(|outer| opens(&outer, it)))
        };
        let mut others = (0..self.scopes.len()).map(ScopeId).filter(|&it| it != self.current);
        others.any(|it| self.declared(it, name).next().is_some() && top(it) == top(self.current))
    }

    pub fn is_template_parameter(&self, name: &str) -> bool {
        let declares = |it: ScopeId| !self.own(it, name).is_empty();
        self.outwards(self.current)
            .any(|it| self[it].form == Form::TemplateParameters && declares(it))
    }

    pub fn is_in(&self, is_it: impl Fn(&Form) -> bool) -> bool {
        self.outwards(self.current).any(|it| is_it(&self[it].form))
    }

    /// Everything that some links lead to from a scope, and that scope.
    fn closure(&self, from: ScopeId, links: fn(&Scope) -> &[ScopeId]) -> BTreeSet<ScopeId> {
        let (mut found, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(scope) = open.pop() {
            if found.insert(scope) {
                open.extend(links(&self[scope]));
            }
        }
        found
    }

    pub fn with_inline(&self, namespace: ScopeId) -> BTreeSet<ScopeId> {
        self.closure(namespace, |it| &it.inline)
    }

    pub fn with_bases(&self, class: ScopeId) -> BTreeSet<ScopeId> {
        self.closure(class, |it| &it.bases)
    }

    fn declared(&self, scope: ScopeId, name: &str) -> impl Iterator<Item = EntityId> {
        self[scope].names.iter().filter(move |it| it.0 == name).map(|it| it.1)
    }

    /// What a scope and its inline namespaces declare.
    pub fn own(&self, scope: ScopeId, name: &str) -> BTreeSet<EntityId> {
        self.with_inline(scope).into_iter().flat_map(|it| self.declared(it, name)).collect()
    }

    /// What an unqualified name finds.
    pub fn find(&self, name: &str) -> BTreeSet<EntityId> {
        self.find_such(name, |_| true)
    }

    /// What a name finds before `::`, where variables and functions hide nothing.
    pub fn find_qualifier(&self, name: &str) -> BTreeSet<EntityId> {
        self.find_such(name, |it| !matches!(it, Kind::Value(_) | Kind::Function(_) | Kind::Lambda))
    }

    fn find_such(&self, name: &str, counts: fn(&Kind) -> bool) -> BTreeSet<EntityId> {
        let mut used = BTreeSet::new();
        for scope in self.outwards(self.current) {
            let mut found = match self[scope].form {
                Form::Class => self.member(scope, name),
                _ => self.declared(scope, name).collect(),
            };
            used.extend(self[scope].used.iter().flat_map(|&it| self.closure(it, |it| &it.used)));
            // A used namespace's names appear in the first namespace that holds it.
            let is_held = |&it: &ScopeId| self.outwards(it).any(|outer| outer == scope);
            found.extend(
                used.iter().copied().filter(is_held).flat_map(|it| self.declared(it, name)),
            );
            // Compilers differ over members that do not count, so these make a name useless.
            if self[scope].form != Form::Class {
                found.retain(|&it| counts(&self[it].kind));
            }
            if !found.is_empty() {
                return found;
            }
        }
        BTreeSet::new()
    }

    /// What a name finds after a scope's. Where two bases have it, that is of no use.
    pub fn member(&self, scope: ScopeId, name: &str) -> BTreeSet<EntityId> {
        let mut found = BTreeSet::new();
        let (mut seen, mut open) = (BTreeSet::new(), vec![scope]);
        while let Some(scope) = open.pop() {
            let own = self.own(scope, name);
            if seen.insert(scope) && own.is_empty() {
                let inline = self.with_inline(scope);
                open.extend(inline.iter().flat_map(|&it| &self[it].used).chain(&self[scope].bases));
            }
            found.extend(own);
        }
        found
    }

    /// The one entity that a lookup found, unless it is ambiguous.
    pub fn single(&self, found: &BTreeSet<EntityId>) -> Option<EntityId> {
        found.first().copied().filter(|_| found.len() == 1)
    }

    /// The class of `this`, if the current code has one.
    pub fn this(&self) -> Option<ScopeId> {
        for scope in self.outwards(self.current) {
            match self[scope].form {
                Form::Lambda { has_this: false, .. } | Form::Class => break,
                Form::Function { has_this, .. } => {
                    let class = self.outwards(scope).find(|&it| self[it].form == Form::Class);
                    return class.filter(|_| has_this);
                }
                _ => {}
            }
        }
        None
    }

    /// The forms of the scopes between the current code and an entity's own.
    fn crossed(&self, entity: EntityId) -> impl Iterator<Item = &Form> {
        let home = self[entity].home;
        self.outwards(self.current).take_while(move |&it| it != home).map(|it| &self[it].form)
    }

    /// Whether the current code may use an entity that it names with no object.
    pub fn reaches(&self, entity: EntityId) -> bool {
        let Entity { kind, home } = &self[entity];
        if kind.needs_object() {
            return self.this().is_some_and(|it| self.with_bases(it).contains(home));
        }
        let lets_through = |form: &Form| match form {
            Form::Lambda { listed: Some(listed), .. } => listed.contains(&entity),
            form => *form != Form::Class,
        };
        !kind.is_automatic() || self.crossed(entity).all(lets_through)
    }

    /// Whether the current code may assign to a variable, with no race and no copy in between.
    pub fn may_assign(&self, entity: EntityId) -> bool {
        let kind = &self[entity].kind;
        let is_barrier = |form: &Form| match form {
            Form::Function { changes_this, .. } => kind.needs_object() && !changes_this,
            form => matches!(form, Form::Lambda { .. } | Form::Construct),
        };
        matches!(kind, Kind::Value(Value { may_change: true, ty, .. }) if ty.is_number())
            && !self.crossed(entity).any(is_barrier)
    }
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope.0]
    }
}

impl IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, scope: ScopeId) -> &mut Scope {
        &mut self.scopes[scope.0]
    }
}

impl Index<EntityId> for Scopes {
    type Output = Entity;

    fn index(&self, entity: EntityId) -> &Entity {
        &self.entities[entity.0]
    }
}

impl IndexMut<EntityId> for Scopes {
    fn index_mut(&mut self, entity: EntityId) -> &mut Entity {
        &mut self.entities[entity.0]
    }
}
