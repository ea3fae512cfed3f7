//! What a piece of device code does with the names that are declared outside it.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{Access, ProcedureId, Span, SymbolId};

use super::reach::Fields;
use crate::api;

/// What happens through one name. [`super::Memory`] knows what happens through the others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Its own storage. For a Fortran pointer, that is its association.
    pub access: Access,
    pub pointee: Access,
    /// Its value is read other than to update it.
    pub read: bool,
    pub reduced: bool,
    /// All its bounds are needed, not only those that address an element.
    pub shaped: bool,
    /// It is named other than to give a private copy its shape.
    pub named: bool,
    /// Its first use.
    pub span: Span,
}

impl Usage {
    pub fn modified(&self) -> bool {
        self.access >= Access::Write
    }

    fn merge(&mut self, other: &Usage) {
        self.access = self.access.max(other.access);
        self.pointee = self.pointee.max(other.pointee);
        self.read |= other.read;
        self.reduced |= other.reduced;
        self.shaped |= other.shaped;
        self.named |= other.named;
    }
}

/// Everything but `variables` covers called procedures too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uses {
    pub variables: BTreeMap<SymbolId, Usage>,
    pub calls: BTreeSet<ProcedureId>,
    pub fields: Fields,
    /// The OpenMP routines that it calls, each with one place that does.
    pub api: BTreeMap<String, Span>,
    /// It has a construct that binds to the current team.
    pub binds_to_team: bool,
    /// A procedure that it calls has one.
    pub callee_binds_to_team: bool,
    /// A procedure that it calls needs to know the current team.
    pub callee_needs_team: bool,
    /// It has a construct by which threads see each other's stores.
    pub communicates: bool,
    /// It has one by which they also see the plain stores that came before.
    pub fences: bool,
    /// It calls a procedure that may need anything of the launch.
    pub calls_unknown: bool,
    /// It does more than compute, and then goes on.
    pub has_effects: bool,
    /// It may end the program, and say why. It does not matter which threads do that, or how many.
    pub may_stop: bool,
    pub allocates: bool,
    /// It may change the bounds of an allocatable.
    pub reallocates: bool,
}

impl Uses {
    pub fn of(&self, symbol: SymbolId) -> Usage {
        self.variables.get(&symbol).copied().unwrap_or_default()
    }

    pub fn mentions(&self, symbol: SymbolId) -> bool {
        self.variables.contains_key(&symbol)
    }

    pub fn needs_team(&self) -> bool {
        self.binds_to_team || self.api.keys().any(|name| api::needs_team(name))
    }

    /// Whether the code can tell how its work is spread over teams and threads.
    pub fn observes_geometry(&self) -> bool {
        self.callee_needs_team || self.api.keys().any(|name| api::observes_geometry(name))
    }

    pub fn has_locks(&self) -> bool {
        self.api.keys().any(|name| api::is_lock_routine(name))
    }

    pub fn needs_device_number(&self) -> bool {
        self.calls_unknown || self.api.contains_key(api::DEVICE_NUMBER)
    }

    pub fn needs_heap(&self) -> bool {
        self.allocates || self.api.keys().any(|name| api::allocates(name))
    }

    /// Whether a kernel that calls this code has to know what it does.
    pub fn needs_launch(&self) -> bool {
        let own_needs = self.needs_team() || self.needs_heap() || self.communicates;
        own_needs || self.observes_geometry() || self.needs_device_number()
    }

    /// It only reads variables.
    pub fn is_pure(&self) -> bool {
        let reads = |usage: &Usage| usage.access.max(usage.pointee) <= Access::Read;
        self.calls.is_empty()
            && self.api.is_empty()
            && !(self.has_effects || self.may_stop)
            && self.variables.values().all(reads)
    }

    pub(super) fn add(&mut self, symbol: SymbolId, usage: Usage) -> &mut Usage {
        self.variables.entry(symbol).and_modify(|known| known.merge(&usage)).or_insert(usage)
    }

    pub(super) fn merge_effects(&mut self, other: &Uses) {
        self.calls.extend(&other.calls);
        self.fields.merge(&other.fields);
        for (name, span) in &other.api {
            self.api.entry(name.clone()).or_insert(*span);
        }
        self.callee_binds_to_team |= other.callee_binds_to_team;
        self.callee_needs_team |= other.callee_needs_team;
        self.fences |= other.fences;
        self.communicates |= other.communicates;
        self.calls_unknown |= other.calls_unknown;
        self.has_effects |= other.has_effects;
        self.may_stop |= other.may_stop;
        self.allocates |= other.allocates;
        self.reallocates |= other.reallocates;
    }

    pub(super) fn merge(&mut self, other: &Uses) {
        self.merge_effects(other);
        self.binds_to_team |= other.binds_to_team;
        for (symbol, usage) in &other.variables {
            self.add(*symbol, *usage);
        }
    }
}
