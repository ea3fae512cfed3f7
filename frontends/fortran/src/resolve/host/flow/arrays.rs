//! The arrays that may stay on a device, and the procedures of other files that decide whether they can.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_ir::Flow;
use rex_ir::host_flow::{
    Array, Event, Reach, RoutineId, Shape, Step, VariableId, each_step, named,
};

use super::Model;
use crate::ast::{Attribute, Name, SpecKind, TypeKind, Upper};
use crate::resolve::names::{EntityId, EntityKind, Object, ScopeId};
use crate::typing::library::Provided;

/// How many procedures of other files are described, and how many are looked for. This keeps a file's
/// work apart from the size of its tree.
const MOST_BORROWED: usize = 64;
const MOST_SOUGHT: usize = 256;

/// How much may hang on what a call does, from the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    InLoop,
    Once,
}

#[derive(Default)]
pub struct Arrays {
    /// That of the calls being described. Those of device code have none.
    pub stake: Option<Stake>,
    sought: HashMap<ScopeId, Stake>,
    waiting: BTreeSet<(Stake, ScopeId)>,
    entities: BTreeMap<VariableId, EntityId>,
    /// Somewhere their names stand for other storage.
    pub barred: HashSet<VariableId>,
    /// For each routine that has points, its own scope and then those of its constructs.
    pub scopes: BTreeMap<RoutineId, Vec<ScopeId>>,
    has_unseen: HashMap<ScopeId, bool>,
    unseen: Option<VariableId>,
}

impl<'p> Model<'_, 'p> {
    pub(super) fn give_shape(&mut self, variable: VariableId, entity: EntityId, object: &Object) {
        let dimensions = object.dimensions.unwrap_or_default();
        let has = |upper| dimensions.iter().any(|it| it.upper == upper);
        let is_compact = !has(Upper::Colon)
            || [Attribute::Allocatable, Attribute::Contiguous].iter().any(|it| object.has(it));
        self.flow[variable].shape = match self.declared_type(entity).map(|it| (it.0, &it.1.kind)) {
            _ if has(Upper::AssumedRank) => Shape::Other,
            Some((_, TypeKind::Character { .. })) => Shape::Scalar,
            Some((scope, TypeKind::Derived { name, class: false, .. }))
                if dimensions.is_empty() && self.has_only_scalars(scope, name) =>
            {
                Shape::Scalar
            }
            Some((_, TypeKind::Derived { .. } | TypeKind::Assumed | TypeKind::Unlimited)) => {
                Shape::Other
            }
            _ if dimensions.is_empty() => Shape::Scalar,
            _ if is_compact => Shape::Compact,
            _ => Shape::Strided,
        };
        if self.is_array(variable) && !has(Upper::Star) {
            self.arrays.entities.insert(variable, entity);
        }
    }

    fn has_only_scalars(&mut self, scope: ScopeId, name: &Name) -> bool {
        let definition = match self.type_named(scope, name).map(|it| &self.names[it].kind) {
            Some(EntityKind::Type(definition)) => *definition,
            other => return matches!(other, Some(EntityKind::Provided(Provided::AddressType))),
        };
        definition.unparsed.is_empty()
            && !definition.attributes.iter().any(|it| matches!(it, Attribute::Extends(_)))
            && definition.components.iter().all(|it| {
                !matches!(it.ty.kind, TypeKind::Derived { .. } | TypeKind::Unlimited)
                    && it
                        .entities
                        .iter()
                        .all(|each| Object::declared(it, each).dimensions.is_none())
            })
    }

    pub(super) fn is_array(&self, variable: VariableId) -> bool {
        matches!(self.flow[variable].shape, Shape::Compact | Shape::Strided)
    }

    /// The step for a name whose declaration is out of sight, and may be that of any module's array.
    pub(super) fn unseen_name(&mut self, scope: ScopeId) -> Option<Step> {
        let add = || self.flow.add_variable("an unseen variable", Reach::Anywhere);
        let known = self.arrays.has_unseen.entry(scope);
        let is_possible = *known.or_insert_with(|| self.names.has_unseen_but_mpi(scope));
        is_possible.then(|| Flow::Hands(*self.arrays.unseen.get_or_insert_with(add)))
    }

    pub(super) fn may_seek(&self) -> bool {
        self.arrays.stake.is_some() && self.arrays.sought.len() < MOST_SOUGHT
    }

    pub(super) fn seek(&mut self, callee: ScopeId) {
        let Arrays { stake, sought, waiting, .. } = &mut self.arrays;
        if let Some(stake) = stake.filter(|it| sought.get(&callee).is_none_or(|known| it < known))
            && self.names[callee].file != self.file
        {
            waiting.retain(|it| it.1 != callee);
            waiting.insert((stake, callee));
            sought.insert(callee, stake);
        }
    }

    /// That of the calls in a procedure, outside its loops.
    pub(super) fn stake_in(&self, scope: ScopeId) -> Option<Stake> {
        let sought = self.names.chain(scope).into_iter().find_map(|it| self.arrays.sought.get(&it));
        let is_own = self.regions.is_some() && self.names[scope].file == self.file;
        sought.copied().or(is_own.then_some(Stake::Once))
    }

    pub(super) fn describe_sought(&mut self) {
        for _ in 0..MOST_BORROWED {
            let Some((_, scope)) = self.arrays.waiting.pop_first() else { return };
            self.describe(scope);
            self.describe_pending();
        }
    }

    /// Fills in [`rex_ir::host_flow::Routine::arrays`], once all is described.
    pub(super) fn name_arrays(&mut self) {
        self.bar_namelists();
        let mut on_device = BTreeSet::new();
        for body in self.flow.routines.iter().flat_map(|it| &it.body) {
            each_step(body, &mut |step| match step {
                Flow::Event(Event::Operation { code, .. }) => on_device.extend(named(code)),
                Flow::Event(Event::Lists(listing)) => on_device.extend(&listing.variables),
                Flow::Event(Event::Call(call)) => on_device.extend(call.arguments().map(|it| it.1)),
                _ => {}
            });
        }
        for (routine, scopes) in std::mem::take(&mut self.arrays.scopes) {
            let own = named(self.flow[routine].body.as_deref().unwrap_or_default());
            let units =
                self.names.chain(scopes[0]).into_iter().filter_map(|it| self.names[it].unit);
            let hosts = Vec::from_iter(units.map(|it| self.routines.get(&std::ptr::from_ref(it))));
            let is_in_sight = |it: &VariableId| {
                self.flow[*it].reach.owner().is_none_or(|owner| hosts.contains(&Some(&owner)))
            };
            for variable in Vec::from_iter(own.union(&on_device).copied().filter(is_in_sight)) {
                let array = self.array(variable, &scopes);
                self.flow[routine].arrays.extend(array.map(|array| (variable, array)));
            }
        }
    }

    /// A group may be declared far from the statement that reads or writes its variables.
    fn bar_namelists(&mut self) {
        for scope in self.names.scopes() {
            let specification = self.names[scope].unit.map_or(&[][..], |it| &it.specification);
            for spec in specification {
                let SpecKind::Namelist(groups) = &spec.kind else { continue };
                for name in groups.iter().flat_map(|it| &it.1) {
                    let variable = self.declared(scope, name).and_then(|it| self.variables.of(it));
                    self.arrays.barred.extend(variable);
                }
            }
        }
    }

    fn array(&mut self, variable: VariableId, scopes: &[ScopeId]) -> Option<Array> {
        let entity = *self.arrays.entities.get(&variable)?;
        let (name, object) = (self.names[entity].name.clone(), self.names.object(entity)?);
        let [is_optional, is_allocatable] =
            [Attribute::Optional, Attribute::Allocatable].map(|it| object.has(&it));
        if self.flow[variable].reach == Reach::Anywhere
            || object.attributes.iter().any(|it| matches!(it, Attribute::Bind(_)))
            || self.arrays.barred.contains(&variable)
            || self.variables.volatile.contains(&variable)
            || !self.names[self.names[entity].scope].unseen.is_empty()
        {
            return None;
        }
        let mut means = |scopes: &[ScopeId], name: &Name, entities: &[EntityId]| {
            scopes.iter().all(|it| self.names.lookup(*it, name).is_ok_and(|it| it == entities))
        };
        let inquiries = [(is_optional, "present"), (is_allocatable, "allocated")];
        let mut inquiries = inquiries.into_iter().filter(|it| it.0);
        if !inquiries.all(|it| means(scopes, &Name::new(it.1, name.span), &[])) {
            return None;
        }
        let module = match means(&scopes[..1], &name, &[entity]) {
            true => means(scopes, &name, &[entity]).then_some(None)?,
            false => Some(self.names.exporter(scopes[0], entity)?.text().to_owned()),
        };
        let name = name.text().to_owned();
        Some(Array { name, module, has_size: true, is_optional, is_allocatable, larger_than: None })
    }
}
