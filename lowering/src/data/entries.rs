//! Turns list items into entries, through mappers where there are any.

use rex_ir::omp::{Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Attachment, Base, Capture, Entry, Kernel, Passing, Transfer};
use rex_ir::{
    Attributes, Code, Diagnostic, Expr, ExprKind, Indirection, Intent, MapperId, RecordId, Region,
    Storage, SymbolId, Unit,
};

use super::components::Selection;
use super::designator;
use super::mappers::mapper_name;
use crate::Options;
use crate::analysis::Reach;

/// Mappers are expanded where they are used, so nested ones multiply.
const MAX_ENTRIES: usize = 10_000;

pub struct Builder<'a> {
    pub unit: &'a Unit,
    pub region: &'a Region,
    pub leaf: Leaf,
    /// What the kernel of a `target` construct may reach.
    pub reach: Option<&'a Reach>,
    options: Options,
    pub errors: Vec<Diagnostic>,
    /// The mappers being expanded, outermost first.
    pub active: Vec<MapperId>,
    /// The records whose fields' mappers are being expanded.
    pub owners: Vec<RecordId>,
    count: usize,
}

/// The list items of the clauses that map or move data.
pub fn items(directive: &Directive<Expr>) -> impl Iterator<Item = (&Clause<Expr>, &Expr)> {
    let moves = |clause: &&Clause<Expr>| {
        matches!(clause.kind, ClauseKind::Map | ClauseKind::To | ClauseKind::From)
    };
    let clauses = directive.clauses.iter().filter(moves);
    clauses.flat_map(|clause| clause.items().map(move |item| (clause, item)))
}

pub fn transfer(clause: &Clause<Expr>) -> Transfer {
    use Keyword::*;
    let has = |keyword| clause.has(keyword);
    let both = has(Tofrom)
        || (clause.kind == ClauseKind::Map
            && ![To, From, Alloc, Release, Delete].into_iter().any(has));
    Transfer {
        to: both || has(To) || clause.kind == ClauseKind::To,
        from: both || has(From) || clause.kind == ClauseKind::From,
        delete: has(Delete),
        always: has(Always),
        close: has(Close),
        present: has(Present),
        ..Transfer::default()
    }
}

impl<'a> Builder<'a> {
    pub fn new(
        unit: &'a Unit,
        region: &'a Region,
        leaf: Leaf,
        reach: Option<&'a Reach>,
        options: Options,
    ) -> Self {
        let (errors, active, owners) = Default::default();
        Self { unit, region, leaf, reach, options, errors, active, owners, count: 0 }
    }

    /// The entries of the region's own clauses.
    pub fn listed(&mut self) -> Vec<Entry> {
        let directive = &self.region.construct.directive;
        let mut entries = Vec::new();
        for (clause, item) in items(directive) {
            let mut transfer = transfer(clause);
            transfer.to &= self.leaf != Leaf::TargetExitData;
            transfer.from &= self.leaf != Leaf::TargetEnterData;
            entries.extend(self.entry_in(clause, item, self.sparing_constants(item, transfer)));
        }
        entries.extend(self.holders(directive));
        entries
    }

    /// Keeps the end of a region from copying `item` back into read-only memory.
    pub fn sparing_constants(&self, item: &Expr, transfer: Transfer) -> Transfer {
        let ends_region = matches!(self.leaf, Leaf::Target | Leaf::TargetData);
        let Some(symbol) = item.root().map(|root| &self.unit[root]).filter(|_| ends_region) else {
            return transfer;
        };
        let Attributes { read_only, distinct, fleeting, .. } = symbol.attributes;
        let is_constant = read_only
            && symbol.indirection != Indirection::Pointer
            && designator::is_in_root(self.unit, item);
        // A constant reference may be another name of a variable.
        let is_fixed = distinct || fleeting || symbol.storage == Storage::Argument(Intent::In);
        let from = transfer.from && !(is_constant && is_fixed && self.options.optimize);
        let may_be_member = self.region.has_constant_object && !distinct;
        // A dummy or a pointer may stand for a constant without saying so.
        let is_unproven = !self.options.optimize;
        Transfer { from, back_if_writable: is_constant || may_be_member || is_unproven, ..transfer }
    }

    pub fn entry_in(
        &mut self,
        clause: &Clause<Expr>,
        item: &Expr,
        transfer: Transfer,
    ) -> Option<Entry> {
        let entry = self.entry(item, transfer, mapper_name(clause))?;
        Some(Entry { iterators: clause.iterators().cloned().collect(), ..entry })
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
            return Err(Diagnostic::error(
                Code::Limit,
                self.region.construct.directive.span,
                message,
            ));
        }
        designator::check(item)?;
        let mut entry = self.plain(item, transfer);
        let Some(record) = designator::record(designator::selected(item)) else { return Ok(entry) };
        if let Some(mapper) = self.mapper(item, record, name)? {
            entry.mapper = Some(self.expand(mapper, item, transfer)?);
            // The mapper says what is copied. The item itself keeps the elements together.
            entry.transfer = Transfer { to: false, from: false, always: false, ..entry.transfer };
            return Ok(entry);
        }
        entry.components = self.with_components(item, transfer).components;
        entry.mapper = self.expand_fields(record, item, transfer)?;
        Ok(entry)
    }

    /// An entry that no mapper applies to.
    pub fn with_components(&self, item: &Expr, transfer: Transfer) -> Entry {
        let (unit, reach, optimize) = (self.unit, self.reach, self.options.optimize);
        // A procedure may copy any variable that it is given.
        let is_copied = |id: &SymbolId| {
            item.root() == Some(*id) || unit.procedures.iter().any(|it| it.arguments.contains(id))
        };
        let is_copied = reach.is_some_and(|reach| reach.copied.iter().any(is_copied));
        let selection =
            Selection { unit, transfer, reach, optimize, attaches: self.attaches(), is_copied };
        let record = designator::record(designator::selected(item));
        let components = record.map_or(Vec::new(), |record| selection.of(record));
        Entry { components, ..self.plain(item, transfer) }
    }

    /// The entries that give firstprivate records their components. A C structure has only its bytes.
    pub fn private_copies(&self, kernel: &Kernel) -> Vec<Entry> {
        let transfer = Transfer { private: true, implicit: true, to: true, ..Transfer::default() };
        let entry = |capture: &Capture| {
            let item = designator::variable(
                self.unit,
                capture.symbol,
                self.region.construct.directive.span,
            );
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

    fn attaches(&self) -> bool {
        !matches!(self.leaf, Leaf::TargetExitData | Leaf::TargetUpdate)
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
            pointers: matches!(self.leaf, Leaf::TargetData | Leaf::TargetEnterData)
                && self.unit.holds_addresses(designator::selected(item)),
            ..transfer
        };
        Entry {
            iterators: Vec::new(),
            item: item.clone(),
            transfer,
            // The runtime knows a component by its descriptor, also where nothing is attached.
            attachment: self.attachment(&base).filter(|_| self.attaches() || component.is_some()),
            base,
            components: Vec::new(),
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
        let mut listed =
            self.unit.regions.iter().flat_map(|region| items(&region.construct.directive));
        matches!(self.unit[pointer].storage, Storage::Static | Storage::Global(_))
            || self.unit[pointer].attributes.addressed
            || listed.any(|(_, item)| {
                item.as_variable().is_some_and(|it| self.unit[it].span == declared)
            })
    }
}
