//! Turns list items into entries, through mappers where there are any.

use rex_ir::directives::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Capture, Component, Kernel, Passing, Pick, Transfer};
use rex_ir::{
    Attributes, Code, Diagnostic, Expr, ExprKind, Indirection, Intent, MapperId, RecordId, Region,
    Storage, SymbolId, Type, Unit,
};

use super::components::{Depth, Selection};
use super::designator;
use crate::Options;
use crate::analysis::{Picks, Reach};
use crate::offload::{Implicit, Motion, Offload, OffloadKind, Offloads};

/// Mappers are expanded where they are used, so nested ones multiply.
const MAX_ENTRIES: usize = 10_000;

/// A list item, with all that comes with it.
pub struct Entry {
    pub iterators: Vec<IteratorDefinition<Expr>>,
    /// There is no item unless this holds.
    pub condition: Option<Expr>,
    pub item: Expr,
    pub base: Base,
    pub transfer: Transfer,
    pub attachment: Option<Attachment>,
    /// What is mapped or attached with each of the item's records, in preorder.
    pub components: Vec<Component>,
    pub picks: Vec<Pick>,
    pub mapper: Option<Expansion>,
}

impl Entry {
    /// With those of the entries that mappers add.
    pub fn all_components(&self) -> Vec<&Component> {
        let added = self.mapper.iter().flat_map(|it| &it.entries).flat_map(Entry::all_components);
        self.components.iter().chain(added).collect()
    }
}

/// The entries that a mapper adds for each element of an item.
pub struct Expansion {
    /// The element, in `entries`. Without a variable they start from a [`ExprKind::Host`].
    pub variable: Option<SymbolId>,
    pub entries: Vec<Entry>,
}

pub struct MapBuilder<'a> {
    pub unit: &'a Unit,
    pub region: &'a Region,
    pub offload: &'a Offload,
    /// Those of the whole unit.
    pub offloads: &'a Offloads,
    kernel: Option<&'a Kernel>,
    /// What that may reach.
    pub reach: Option<&'a Reach>,
    options: Options,
    pub errors: Vec<Diagnostic>,
    /// The mappers being expanded, outermost first.
    pub active: Vec<MapperId>,
    /// The records whose fields' mappers are being expanded.
    pub owners: Vec<RecordId>,
    count: usize,
}

impl<'a> MapBuilder<'a> {
    pub fn new(
        unit: &'a Unit,
        offloads: &'a Offloads,
        region: usize,
        kernel: Option<&'a Kernel>,
        reach: Option<&'a Reach>,
        options: Options,
    ) -> Self {
        let (errors, active, owners, count) = Default::default();
        let (region, offload) = (&unit.regions[region], &offloads.regions[region]);
        Self {
            unit,
            region,
            offload,
            offloads,
            kernel,
            reach,
            options,
            errors,
            active,
            owners,
            count,
        }
    }

    /// The entries of the region's own clauses.
    pub fn listed(&mut self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for motion in &self.offload.motions {
            let mut transfer = motion.transfer;
            transfer.to &= self.offload.kind != OffloadKind::Exit;
            transfer.from &= self.offload.kind != OffloadKind::Enter;
            entries.extend(self.entry_in(motion, self.sparing_constants(&motion.item, transfer)));
        }
        entries.extend(self.holders());
        entries
    }

    /// Keeps the end of a region from copying `item` back into read-only memory.
    pub fn sparing_constants(&self, item: &Expr, transfer: Transfer) -> Transfer {
        let ends_region = matches!(self.offload.kind, OffloadKind::Compute | OffloadKind::Data);
        let Some(symbol) = item.root().map(|root| &self.unit[root]).filter(|_| ends_region) else {
            return transfer;
        };
        let Attributes { read_only, distinct, fleeting, .. } = symbol.attributes;
        let is_constant = read_only
            && symbol.indirection != Indirection::Pointer
            && designator::is_in_root(self.unit, item);
        // A constant reference may be another name of a variable.
        let is_fixed = distinct || fleeting || symbol.storage == Storage::Argument(Intent::In);
        // A mapper may list what a constant's pointers lead to.
        let may_lead_further = !self.unit.mappers.is_empty()
            && designator::record(designator::selected(item)).is_some();
        let stays = is_constant && is_fixed && !may_lead_further;
        let from = transfer.from && !(stays && self.options.optimize);
        let may_be_member = self.region.has_constant_object && !distinct;
        // A dummy or a pointer may stand for a constant without saying so.
        let is_unproven = !self.options.optimize;
        Transfer { from, back_if_writable: is_constant || may_be_member || is_unproven, ..transfer }
    }

    pub fn entry_in(&mut self, motion: &Motion, transfer: Transfer) -> Option<Entry> {
        let entry = self.entry(&motion.item, transfer, motion.mapper.as_deref())?;
        Some(Entry { iterators: motion.iterators.clone(), ..entry })
    }

    /// `None` if the item is refused, or is a named constant, which kernels hold themselves.
    pub fn entry(
        &mut self,
        item: &Expr,
        transfer: Transfer,
        mapper: Option<&str>,
    ) -> Option<Entry> {
        if item.root().is_some_and(|root| matches!(self.unit[root].storage, Storage::Constant(_))) {
            return None;
        }
        self.count += 1;
        if self.count > MAX_ENTRIES && !self.errors.is_empty() {
            return None;
        }
        self.try_entry(item, transfer, mapper).map_err(|error| self.errors.push(error)).ok()
    }

    fn try_entry(
        &mut self,
        item: &Expr,
        transfer: Transfer,
        name: Option<&str>,
    ) -> Result<Entry, Diagnostic> {
        if self.count > MAX_ENTRIES {
            let message = format!("this construct's mappers give over {MAX_ENTRIES} list items");
            return Err(Diagnostic::error(Code::Limit, self.offload.span, message));
        }
        designator::check(item)?;
        let mut entry = self.plain(item, transfer);
        let record = designator::record(designator::selected(item));
        let Some(record) = record.filter(|_| !transfer.uncounted) else { return Ok(entry) };
        if self.offload.is_shallow {
            // Device code may ask any descriptor whether it is allocated.
            let Transfer { present, if_present, zero, .. } = transfer;
            let has_descriptors =
                !self.unit[record].declared_in_text && self.may_hold_addresses(item, &item.ty);
            let is_sent = has_descriptors && self.attaches() && !(present || if_present || zero);
            return Ok(
                self.with_components(item, Transfer { to: transfer.to || is_sent, ..transfer })
            );
        }
        if let Some(mapper) = self.mapper(item, record, name)? {
            entry.mapper = Some(self.expand(mapper, item, transfer)?);
            // The mapper says what is copied. The item itself keeps the elements together.
            entry.transfer = Transfer { to: false, from: false, always: false, ..entry.transfer };
            return Ok(entry);
        }
        let entry = self.with_components(item, transfer);
        Ok(Entry { mapper: self.expand_fields(record, item, transfer)?, ..entry })
    }

    /// An entry that no mapper applies to.
    pub fn with_components(&self, item: &Expr, transfer: Transfer) -> Entry {
        let (unit, reach, optimize) = (self.unit, self.reach, self.options.optimize);
        // A procedure may copy any variable that it is given.
        let is_copied = |id: &SymbolId| {
            item.root() == Some(*id) || unit.procedures.iter().any(|it| it.arguments.contains(id))
        };
        let is_copied = reach.is_some_and(|reach| reach.copied.iter().any(is_copied));
        let (attaches, picks) = (self.attaches(), self.picks(transfer));
        let depth = self.depth(item, transfer);
        // Only a launch attaches what a shallow record leads to, without being asked.
        let attaches = attaches && (depth == Depth::Deep || reach.is_some());
        let selection =
            Selection { unit, transfer, reach, picks, optimize, attaches, is_copied, depth };
        let record = designator::record(designator::selected(item));
        let components =
            record.map_or(Vec::new(), |record| selection.of(record, unit.is_polymorphic(item)));
        let variable = item.as_variable().filter(|_| !components.is_empty());
        let picks = variable.zip(picks).map(|(id, (it, kernel))| it.of_variable(id, kernel, unit));
        Entry { components, picks: picks.unwrap_or_default(), ..self.plain(item, transfer) }
    }

    fn depth(&self, item: &Expr, transfer: Transfer) -> Depth {
        let (root, variables) = (item.root(), &self.offload.variables);
        // A variable in no clause brings what the kernel needs, as each component is in none either.
        let is_unstated = |id| !matches!(variables.implicit(id, self.unit), Implicit::Mapped(_));
        let is_unlisted =
            transfer.implicit && self.reach.is_some() && root.is_some_and(is_unstated);
        if !self.offload.is_shallow || transfer.private || is_unlisted {
            return Depth::Deep;
        }
        let is_followed = root.zip(self.reach).is_some_and(|(id, it)| it.followed.contains(&id));
        Depth::Shallow { is_followed }
    }

    /// The elements that the kernel reaches, if it makes no difference whether others are mapped.
    fn picks(&self, transfer: Transfer) -> Option<(&'a Picks, &'a Kernel)> {
        let Transfer { to, from, always, private, implicit, .. } = transfer;
        // A deferred construct may be the last to hold what others have written.
        let is_idle = !from || (to && (implicit || !self.offload.queue.may_defer()));
        let picks = self.reach?.picks.as_ref().filter(|_| is_idle && !always && !private);
        picks.zip(self.kernel)
    }

    /// The entries that give firstprivate records their components. A C structure has only its bytes.
    pub fn private_copies(&self, kernel: &Kernel) -> Vec<Entry> {
        let transfer = Transfer { private: true, implicit: true, to: true, ..Transfer::default() };
        let entry = |capture: &Capture| {
            let item = designator::variable(self.unit, capture.symbol, self.offload.span);
            designator::record(&item.ty).filter(|&it| !self.unit[it].declared_in_text)?;
            let entry = Entry { attachment: None, ..self.with_components(&item, transfer) };
            (!entry.components.is_empty()).then_some(entry)
        };
        kernel
            .captures
            .iter()
            .filter(|it| it.passing == Passing::Copied)
            .filter_map(entry)
            .collect()
    }

    fn may_hold_addresses(&self, item: &Expr, ty: &Type) -> bool {
        self.unit.holds_addresses(ty) || self.unit.is_polymorphic(item)
    }

    fn attaches(&self) -> bool {
        !matches!(self.offload.kind, OffloadKind::Exit | OffloadKind::Update)
    }

    pub fn plain(&self, item: &Expr, transfer: Transfer) -> Entry {
        let base = designator::base(self.unit, item);
        let component = match &base {
            Base::Object(object) => designator::field(self.unit, object).map(|(_, field)| field),
            Base::Pointee(_) => None,
        };
        let transfer = Transfer {
            member: designator::is_member(self.unit, item),
            unwritten: self.reach.zip(component).is_some_and(|(reach, it)| !reach.writes(it)),
            pointers: (transfer.to
                || matches!(self.offload.kind, OffloadKind::Data | OffloadKind::Enter))
                && self.may_hold_addresses(item, designator::selected(item)),
            ..transfer
        };
        Entry {
            iterators: Vec::new(),
            condition: None,
            item: item.clone(),
            transfer,
            // The runtime knows a component by its descriptor, also where nothing is attached.
            attachment: self.attachment(&base).filter(|_| {
                let detaches = self.offload.is_shallow && self.offload.kind == OffloadKind::Exit;
                self.attaches() || detaches || component.is_some()
            }),
            base,
            components: Vec::new(),
            picks: Vec::new(),
            mapper: None,
        }
    }

    fn attachment(&self, base: &Base) -> Option<Attachment> {
        let object = match base {
            Base::Pointee(pointer) => {
                return pointer
                    .as_variable()
                    .is_none_or(|it| self.may_be_mapped(it))
                    .then_some(Attachment::Pointer);
            }
            Base::Object(object) => object,
        };
        if let (ExprKind::Member { base: owner, .. }, Some((_, field))) =
            (&object.kind, designator::field(self.unit, object))
        {
            let (owner, offset, bytes) = ((**owner).clone(), field.offset, field.size);
            return Some(Attachment::Descriptor { owner: Box::new(owner), offset, bytes });
        }
        let symbol = &self.unit[object.as_variable()?];
        match symbol.storage {
            Storage::Global(global) if symbol.indirection != Indirection::Direct => {
                Some(Attachment::GlobalDescriptor(global))
            }
            Storage::Global(global) if self.unit[global].link => Some(Attachment::Link(global)),
            _ => None,
        }
    }

    /// Whether a pointer variable can have a device copy. A local one gets it only where its own
    /// function lists it, or gives its address away.
    fn may_be_mapped(&self, pointer: SymbolId) -> bool {
        let declared = self.unit[pointer].span;
        let mut listed = self.offloads.regions.iter().flat_map(|it| &it.motions);
        matches!(self.unit[pointer].storage, Storage::Static | Storage::Global(_))
            || self.unit[pointer].attributes.addressed
            || listed.any(|Motion { item, .. }| {
                item.as_variable().is_some_and(|it| self.unit[it].span == declared)
            })
    }
}
