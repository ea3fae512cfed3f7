//! What a piece of device code does with the variables declared outside it.

mod walk;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{Access, Expr, Linkage, ProcedureId, Span, Stmt, SymbolId, Unit};

use crate::{Options, api};
use walk::Walk;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Its own storage. For a Fortran pointer, that is its association.
    pub access: Access,
    pub pointee: Access,
    /// It may write its pointee other than through one of [`Uses::stored_fields`].
    pub stores_freely: bool,
    /// Its value is read other than to update it.
    pub read: bool,
    /// It is the target of an `atomic` construct.
    pub atomic: bool,
    pub written_in_critical: bool,
    /// It is written outside `critical`, other than by a reduction.
    pub written_freely: bool,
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

    /// Threads communicate through it, so they must share one copy.
    pub fn synchronised(&self) -> bool {
        self.atomic || self.written_in_critical
    }

    fn merge(&mut self, other: &Usage) {
        self.access = self.access.max(other.access);
        self.pointee = self.pointee.max(other.pointee);
        self.stores_freely |= other.stores_freely;
        self.read |= other.read;
        self.atomic |= other.atomic;
        self.written_in_critical |= other.written_in_critical;
        self.written_freely |= other.written_freely;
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
    /// The OpenMP routines that it calls, each with one place that does.
    pub api: BTreeMap<String, Span>,
    /// It has a construct that binds to the current team.
    pub binds_to_team: bool,
    /// A procedure that it calls needs to know the current team.
    pub callee_needs_team: bool,
    /// It may write memory that none of `variables` leads to.
    pub writes_unseen: bool,
    /// The `restrict` fields through which it writes numbers.
    pub stored_fields: BTreeSet<usize>,
    /// It has a construct by which threads see each other's stores.
    pub communicates: bool,
    /// It has an `atomic` or `critical` construct that reaches memory through a pointer.
    pub synchronises_indirectly: bool,
    /// It calls a procedure that may need anything of the launch.
    pub calls_unknown: bool,
    pub has_effects: bool,
    pub allocates: bool,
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
            && !self.has_effects
            && self.variables.values().all(reads)
    }

    fn add(&mut self, symbol: SymbolId, usage: Usage) {
        self.variables.entry(symbol).and_modify(|known| known.merge(&usage)).or_insert(usage);
    }

    fn merge_effects(&mut self, other: &Uses) {
        self.calls.extend(&other.calls);
        for (name, span) in &other.api {
            self.api.entry(name.clone()).or_insert(*span);
        }
        self.stored_fields.extend(&other.stored_fields);
        self.callee_needs_team |= other.callee_needs_team;
        self.writes_unseen |= other.writes_unseen;
        self.synchronises_indirectly |= other.synchronises_indirectly;
        self.communicates |= other.communicates;
        self.calls_unknown |= other.calls_unknown;
        self.has_effects |= other.has_effects;
        self.allocates |= other.allocates;
    }

    fn merge(&mut self, other: &Uses) {
        self.merge_effects(other);
        self.binds_to_team |= other.binds_to_team;
        for (symbol, usage) in &other.variables {
            self.add(*symbol, *usage);
        }
    }
}

/// A unit, with what each of its procedures does.
pub struct Analysis<'a> {
    pub unit: &'a Unit,
    pub options: Options,
    procedures: Vec<Uses>,
}

impl<'a> Analysis<'a> {
    pub fn new(unit: &'a Unit, options: Options) -> Self {
        let unknown = Uses {
            binds_to_team: !unit.imports_are_plain,
            calls_unknown: !unit.imports_are_plain,
            writes_unseen: true,
            communicates: !unit.imports_are_plain,
            has_effects: true,
            synchronises_indirectly: !unit.imports_are_plain,
            ..Uses::default()
        };
        let procedures = unit
            .procedures
            .iter()
            .map(|procedure| match procedure.linkage {
                Linkage::Imported => unknown.clone(),
                _ => Uses::default(),
            })
            .collect();
        let mut analysis = Self { unit, options, procedures };
        // Summaries only grow, so this ends, also when procedures call each other.
        loop {
            let mut grew = false;
            for (index, procedure) in unit.procedures.iter().enumerate() {
                let mut uses = analysis.procedures[index].clone();
                uses.merge(&analysis.body(&procedure.body));
                grew |= uses != analysis.procedures[index];
                analysis.procedures[index] = uses;
            }
            if !grew {
                return analysis;
            }
        }
    }

    pub fn procedure(&self, id: ProcedureId) -> &Uses {
        &self.procedures[id.index()]
    }

    pub fn body(&self, body: &[Stmt]) -> Uses {
        let mut walk = Walk::new(self);
        walk.block(body);
        walk.uses
    }

    pub fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Uses {
        let mut walk = Walk::new(self);
        exprs.into_iter().for_each(|expr| walk.value(expr));
        walk.uses
    }
}
