//! What a variable of the host is inside a compute region.

use std::collections::BTreeSet;

use rex_ir::plan::{Keeping, Transfer};
use rex_ir::{CopyKind, Expr, Indirection, Storage, SymbolId, Type, Unit, Work};

use crate::analysis::{Analysis, Readers};
use crate::offload::{Addressed, Implicit, Motion, Offload, Setting};
use crate::shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Firstprivate,
    /// A copy that is made to point to the device's copy of its target.
    Pointer,
    /// A copy of a pointer that the program says is a device address.
    DevicePointer,
    /// The program says that it lies on the device.
    DeviceAddress,
    Mapped,
    /// The stages of its region share it.
    Kept(Keeping),
    /// `defaultmap(none)` asks for a clause, and there is none.
    Missing,
}

pub struct Rules<'a> {
    unit: &'a Unit,
    /// An index into the unit's regions.
    pub region: usize,
    pub offload: &'a Offload,
    /// The scalars whose new values have to reach the host, though no clause says so.
    results: BTreeSet<SymbolId>,
    pub setting: Setting,
}

impl<'a> Rules<'a> {
    pub fn new(
        region: usize,
        offload: &'a Offload,
        work: &Work,
        setting: Setting,
        analysis: &Analysis<'a>,
    ) -> Self {
        let unit = analysis.unit;
        let used = unit.regions[region].returns_scalars.then(|| analysis.region(work).variables);
        let changed = used.into_iter().flatten().filter(|(_, usage)| usage.modified());
        let is_dropped = |id: &SymbolId| {
            analysis.options.optimize
                && unit.is_plain_scalar(*id)
                && analysis.host.readers(region, *id) == Readers::Nobody
        };
        let results = changed.map(|(id, _)| id).filter(|id| !is_dropped(id)).collect();
        Self { unit, region, offload, results, setting }
    }

    fn is_declared(&self, id: SymbolId) -> bool {
        self.setting.constants.iter().any(|it| shape::declared(it) == Some(id))
    }

    /// Whether a stage has a value of it that the host has not, or no variable of the host at all.
    pub fn is_hidden(&self, id: SymbolId) -> bool {
        let Setting { kept, counters, changed, .. } = &self.setting;
        kept.contains_key(&id)
            || self.is_declared(id)
            || (changed.contains(&id) && !counters.contains(&id))
    }

    /// Whether the clauses of its region say nothing of what a stage knows by this name.
    fn is_replaced(&self, id: SymbolId) -> bool {
        self.setting.kept.contains_key(&id) || self.setting.counters.contains(&id)
    }

    pub fn is_translated(&self, id: SymbolId) -> bool {
        self.of(id) == Rule::Pointer
    }

    fn motions(&self, id: SymbolId) -> impl Iterator<Item = &Motion> {
        self.offload.motions.iter().filter(move |it| it.item.root() == Some(id))
    }

    /// Where the program says that it lies on the device, or points there.
    pub fn on_device(&self, id: SymbolId) -> impl Iterator<Item = &Addressed> {
        self.offload.variables.on_device.iter().filter(move |it| it.item.root() == Some(id))
    }

    /// Its items that the region updates, which are mapped for that (OpenMP 5.2, section 17.2).
    fn updated(&self, id: SymbolId) -> impl Iterator<Item = &Expr> {
        let variables = &self.offload.variables;
        let copies = variables.sharing.copies_of(id);
        let copies = copies.filter(|it| !matches!(it.kind, CopyKind::Private | CopyKind::First));
        let contributions = variables.contributions.iter().filter(move |it| it.root() == Some(id));
        copies.map(|it| &it.item).chain(contributions)
    }

    fn mapped(&self, id: SymbolId) -> impl Iterator<Item = &Expr> {
        self.motions(id).map(|it| &it.item).chain(self.updated(id))
    }

    /// Whether a clause asks for the region's copy of it.
    pub fn lists_copy(&self, id: SymbolId) -> bool {
        let variables = &self.offload.variables;
        let sharing = &variables.sharing;
        // Private components are allocated as the original's are.
        let needs_original =
            variables.are_copies_its_own || shape::has_own_components(&self.unit[id], self.unit);
        let is_mapped = self.motions(id).next().is_some()
            || sharing.copies_of(id).any(|it| matches!(it.kind, CopyKind::Last { .. }));
        let is_of_target =
            sharing.copies_of(id).any(|it| shape::is_pointed_section(&it.item, self.unit));
        !is_of_target
            && ((sharing.lists(&CopyKind::First, id) && !is_mapped)
                || (needs_original && sharing.lists(&CopyKind::Private, id)))
    }

    /// Whether the launch has to give it to the kernel.
    pub fn is_captured(&self, id: SymbolId) -> bool {
        let symbol = &self.unit[id];
        match symbol.storage {
            Storage::Constant(_) => false,
            _ if self.is_declared(id) => false,
            Storage::Global(global) => {
                self.unit[global].link
                    || symbol.indirection != Indirection::Direct
                    || self.lists_copy(id)
            }
            _ => true,
        }
    }

    /// Whether the region has its own copy of it.
    pub fn is_copied(&self, id: SymbolId) -> bool {
        self.is_captured(id)
            && matches!(self.of(id), Rule::Firstprivate | Rule::Pointer | Rule::DevicePointer)
    }

    /// Whether nothing after the region reads what it leaves in a variable.
    pub fn is_own(&self, id: SymbolId, analysis: &Analysis) -> bool {
        let is_alone = self.is_implicit(id)
            && self.unit.is_plain_scalar(id)
            && self.unit[id].attributes.unaliased
            && !matches!(self.unit[id].storage, Storage::Global(_));
        self.is_copied(id)
            || (is_alone && analysis.host.readers(self.region, id) != Readers::Others)
    }

    /// Whether no clause says how it is mapped or copied.
    pub fn is_implicit(&self, id: SymbolId) -> bool {
        self.is_replaced(id)
            || (self.mapped(id).next().is_none()
                && self.on_device(id).next().is_none()
                && !self.lists_copy(id))
    }

    pub fn of(&self, id: SymbolId) -> Rule {
        if self.is_replaced(id) {
            return self.setting.kept.get(&id).map_or(Rule::Firstprivate, |it| Rule::Kept(*it));
        }
        let symbol = &self.unit[id];
        let is_direct = symbol.indirection == Indirection::Direct;
        let is_address = is_direct && matches!(symbol.ty, Type::Pointer(_));
        if self.on_device(id).next().is_some() {
            let is_there = |it: &Addressed| !it.is_pointer && it.item.as_variable().is_some();
            let by_value = is_address && !self.on_device(id).any(is_there);
            return if by_value { Rule::DevicePointer } else { Rule::DeviceAddress };
        }
        if self.lists_copy(id) {
            return Rule::Firstprivate;
        }
        if self.mapped(id).next().is_some() {
            let is_base = is_address && self.mapped(id).all(|item| item.as_variable().is_none());
            return if is_base { Rule::Pointer } else { Rule::Mapped };
        }
        // OpenMP 5.2, section 5.8.1.
        match self.offload.variables.implicit(id, self.unit) {
            _ if matches!(symbol.storage, Storage::Global(_)) => Rule::Mapped,
            _ if symbol.attributes.resident => Rule::Mapped,
            Implicit::Forbidden => Rule::Missing,
            Implicit::Copied => Rule::Firstprivate,
            Implicit::Mapped(_) => Rule::Mapped,
            _ if self.results.contains(&id) => Rule::Mapped,
            _ if is_address && !symbol.attributes.optional => Rule::Pointer,
            _ if symbol.attributes.fleeting && self.offload.queue.may_defer() => Rule::Firstprivate,
            _ if symbol.attributes.target || self.offload.variables.maps_scalars => Rule::Mapped,
            _ if is_direct && symbol.ty.is_scalar() => Rule::Firstprivate,
            _ => Rule::Mapped,
        }
    }

    /// Whether all that its clauses or the implicit rules do is copy it in, and perhaps out.
    pub fn is_plainly_mapped(&self, id: SymbolId) -> bool {
        let is_plain =
            |it: Transfer| it == Transfer { to: true, from: it.from, ..Transfer::default() };
        let variables = &self.offload.variables;
        if self.is_implicit(id) {
            return match variables.implicit(id, self.unit) {
                Implicit::Mapped(transfer) => is_plain(transfer),
                other => other == Implicit::Usual,
            };
        }
        !variables.sharing.has_copy(id)
            && self.updated(id).next().is_none()
            && self.on_device(id).next().is_none()
            && self.motions(id).all(|it| is_plain(it.transfer) && it.iterators.is_empty())
    }
}
