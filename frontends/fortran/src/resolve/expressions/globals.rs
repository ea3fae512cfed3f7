//! The variables that have one device copy for the life of the program.

use std::collections::HashMap;

use rex_ir::{Global, GlobalId, Indirection, Linkage, Span, Storage, Type};

use super::Typer;
use super::frame::FrameKind;
use crate::ast::{Name, UnitKind};
use crate::error::{Result, unsupported};
use crate::resolve::names::{DeclareTarget, EntityId, ScopeId};
use crate::typing::layout::Footprint;

/// Why a variable has a device copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Residence {
    Declared(DeclareTarget),
    /// It is saved, and only this file's device code reaches it.
    Private,
    /// It is a part of another's, from this element on.
    Within(GlobalId, u64),
}

/// The variables whose device copies are in the unit so far.
#[derive(Default)]
pub(super) struct Globals {
    known: HashMap<EntityId, GlobalId>,
}

impl Typer<'_> {
    /// The device copy of a variable, if it has one for the life of the program. An allocatable or
    /// pointer seldom has one: its data is on the device only while it is mapped, like any other.
    pub fn global(&mut self, entity: EntityId, name: &Name) -> Result<Option<GlobalId>> {
        let Some(object) = self.names.object(entity).filter(|object| {
            (object.indirection() == Indirection::Direct || self.needs_device_descriptor(entity))
                && !object.is_constant()
                && !object.is_procedure()
        }) else {
            return Ok(None);
        };
        let Some(clause) = object.declare_target else { return Ok(None) };
        let object = object.clone();
        // The runtime keeps such a block mapped.
        if self.common_part(entity).is_some() {
            return Ok(None);
        }
        let scope = self.names[entity].scope;
        // A function that lists its own name means itself, and not its result.
        if self.names[scope].result == Some(entity) {
            return Ok(None);
        }
        let refuse = |what: &str| {
            Err(unsupported(name.span, format!("`{name}` is declared for the device and {what}"))
                .help("make it a plain variable of a module"))
        };
        if object.common.is_some() && !self.is_reachable(scope) {
            return refuse("lies in a common block whose layout rex cannot tell");
        }
        if !self.is_reachable(scope)
            && !self.frame.owned.contains(&scope)
            && matches!(self.frame.kind, FrameKind::Region(_))
        {
            return refuse(
                "belongs to a procedure, so the host's variable cannot be tied to the device's",
            );
        }
        let (holder, start) =
            if object.equivalenced { self.holder(entity, name)? } else { (entity, 0) };
        if holder == entity {
            return self.device_copy(entity, Residence::Declared(clause)).map(Some);
        }
        let holder_clause = self.names.object(holder).and_then(|it| it.declare_target);
        if clause == DeclareTarget::Link || holder_clause == Some(DeclareTarget::Link) {
            return refuse("shares the storage of a `link` variable through `equivalence`");
        }
        let holder = self.device_copy(holder, Residence::Declared(clause))?;
        self.device_copy(entity, Residence::Within(holder, start)).map(Some)
    }

    /// Whether regions may reach a variable that they cannot name, and so cannot hand over. Its
    /// module attaches a descriptor on the device when it maps the variable.
    fn needs_device_descriptor(&self, entity: EntityId) -> bool {
        let owner = &self.names[self.names[entity].scope];
        let is_private = owner.unit.is_some_and(|unit| unit.kind == UnitKind::Module)
            && !owner.exports(&self.names[entity].name.key);
        let has_only_own_regions =
            owner.file == self.file && self.program.file(self.file).units.len() == 1;
        is_private && !(has_only_own_regions && self.frame.kind == FrameKind::Procedure)
    }

    /// The device copy of a saved local variable that device code changes. Each file gets its own
    /// copy of the procedures that it calls, so no other file may be able to call this one.
    pub fn saved_local(&mut self, entity: EntityId) -> Result<GlobalId> {
        let (name, scope) = (&self.names[entity].name, self.names[entity].scope);
        let in_main_program = self
            .names
            .chain(scope)
            .last()
            .is_some_and(|outermost| self.names[*outermost].is_main_program());
        let is_plain = self
            .names
            .object(entity)
            .is_some_and(|object| object.indirection() == Indirection::Direct);
        if !is_plain || !(in_main_program || self.program.offloads_only_here()) {
            return Err(unsupported(
                name.span,
                format!("`{name}` is saved between calls, and device code changes it"),
            )
            .help(
                "an initial value implies `save`: assign it in a statement instead, \
                 or list it in `declare target` or `acc declare`",
            ));
        }
        self.device_copy(entity, Residence::Private)
    }

    /// Whether generated host code can be put where it names the variables of a scope.
    fn is_reachable(&self, scope: ScopeId) -> bool {
        self.names[scope].is_module() || self.names[scope].is_main_program()
    }

    fn device_copy(&mut self, entity: EntityId, residence: Residence) -> Result<GlobalId> {
        if let Some(known) = self.globals.known.get(&entity) {
            return Ok(*known);
        }
        let scope = self.names[entity].scope;
        let described = self.inquire(scope, |this| this.describe(entity))?;
        let mut symbol = described.unmodelled.map_or(Ok(described.symbol), Err)?;
        let is_direct = symbol.indirection == Indirection::Direct;
        if is_direct && Footprint::of(&symbol.ty, &self.unit.records).is_none() {
            return Err(unsupported(
                symbol.span,
                format!("the size of `{}` is not a constant", symbol.name),
            )
            .help("give it constant bounds, or make it allocatable"));
        }
        let linkage = match residence {
            Residence::Private | Residence::Within(..) => Linkage::Internal,
            Residence::Declared(_) if self.names[scope].file == self.file => Linkage::Exported,
            Residence::Declared(_) => Linkage::Imported,
        };
        let within = match residence {
            Residence::Within(holder, start) => Some((holder, start)),
            _ => None,
        };
        let is_own = is_direct && linkage != Linkage::Imported && within.is_none();
        let initializer = if is_own { self.initial_value(entity, &symbol.ty)? } else { None };
        if is_own && initializer.is_none() {
            self.check_spelled(&symbol.ty, None, symbol.span)?;
            if let Type::Record(record) = symbol.ty.element() {
                self.records.facts(*record).unknown_default.clone().map_or(Ok(()), Err)?;
            }
        }
        let host_scope = if is_own && self.is_reachable(scope) {
            Some(self.registration(scope, symbol.span)?)
        } else {
            None
        };
        // Names are in lower case, so the separator cannot be part of one.
        let owners =
            self.names.chain(scope).into_iter().rev().filter_map(|each| self.names[each].unit);
        let path: Vec<_> = owners
            .map(|unit| &unit.name)
            .chain([&self.names[entity].name])
            .map(|name| name.key.as_str())
            .collect();
        symbol.storage = Storage::Global(GlobalId(self.unit.globals.len() as u32));
        let global = Global {
            device_name: path.join("_MOD_"),
            symbol: self.unit.add_symbol(symbol),
            linkage,
            link: residence == Residence::Declared(DeclareTarget::Link),
            within,
            initializer,
            scope: host_scope,
            named_by: None,
            starts_as_on_host: false,
        };
        let global = self.unit.add_global(global);
        self.globals.known.insert(entity, global);
        Ok(global)
    }

    /// The index of the place where the host registers a scope's globals.
    pub(super) fn registration(&mut self, scope: ScopeId, span: Span) -> Result<usize> {
        let place =
            self.names[scope].unit.and_then(|unit| unit.append.clone()).ok_or_else(|| {
                unsupported(
                    span,
                    "rex cannot add a procedure to the program unit that declares this variable",
                )
                .help("put its `end` statement on a line of its own")
            })?;
        let places = &mut self.unit.global_scopes;
        Ok(places.iter().position(|known| *known == place).unwrap_or_else(|| {
            places.push(place);
            places.len() - 1
        }))
    }
}
