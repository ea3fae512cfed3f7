//! The entries of variables that a kernel uses and no `map` clause lists.

use rex_ir::plan::{Base, Capture, Kernel, Passing, Transfer, Writers};
use rex_ir::{CopyKind, Expr, Storage, Type, Unit};

use super::designator;
use super::entries::{Entry, MapBuilder};
use crate::offload::Implicit;
use crate::shape;

pub fn add(builder: &mut MapBuilder, kernel: &Kernel, entries: &mut Vec<Entry>) {
    let (unit, offload) = (builder.unit, builder.offload);
    for capture in &kernel.captures {
        let is_of = |item: &&Expr| item.root() == Some(capture.symbol);
        let mut listed = offload.motions.iter().map(|it| &it.item).filter(is_of);
        let is_listed = match capture.passing {
            Passing::Mapped | Passing::ValueUnlessPresent => {
                listed.any(|item| designator::is_in_root(unit, item))
            }
            Passing::Translated => listed.next().is_some(),
            _ => continue,
        };
        entries.extend(builder.target_of(capture));
        if let Some(whole) = builder.rest_of(capture) {
            entries.push(whole);
            continue;
        }
        if is_listed {
            continue;
        }
        // A copy that ends in its original implies `tofrom` (OpenMP 5.2, section 17.2).
        let copies = offload.variables.sharing.copies_of(capture.symbol);
        let results = copies.filter(|it| !matches!(it.kind, CopyKind::Private | CopyKind::First));
        let results: Vec<_> = results.map(|it| &it.item).collect();
        for item in &results {
            let transfer = Transfer { to: true, from: true, ..Transfer::default() };
            entries.extend(builder.entry(item, transfer, None));
        }
        if results.is_empty() {
            entries.extend(entry(builder, capture));
        }
    }
    entries.retain_mut(|entry| {
        let root = entry.item.root().filter(|_| designator::is_in_root(unit, &entry.item));
        let capture = kernel.captures.iter().find(|capture| Some(capture.symbol) == root);
        capture.is_none_or(|capture| spare(builder, capture, entry))
    });
    entries.iter_mut().for_each(|entry| note_unwritten(unit, kernel, entry));
    let follows_pointers =
        kernel.captures.iter().any(|it| unit.holds_addresses(&unit[it.symbol].ty));
    for item in builder.region.latent.iter().filter(|_| follows_pointers) {
        let transfer = Transfer {
            to: true,
            from: true,
            implicit: true,
            if_reached: true,
            ..Transfer::default()
        };
        entries.push(builder.plain(item, builder.sparing_constants(item, transfer)));
    }
}

/// Spares an entry of a capture what no program can tell is missing. Says whether any is left.
fn spare(builder: &MapBuilder, capture: &Capture, entry: &mut Entry) -> bool {
    let transfer = &mut entry.transfer;
    // Another construct may write what a deferred one is the last to unmap.
    let is_deferred = builder.offload.queue.may_defer();
    let is_constant = builder.unit[capture.symbol].attributes.read_only;
    if transfer.to && (is_constant || (transfer.implicit && !is_deferred)) {
        transfer.from &= capture.writers != Writers::Nobody;
        transfer.back_if_reached = capture.writers == Writers::OtherNames;
    }
    // The actual argument may be a constant.
    let is_dummy = matches!(builder.unit[capture.symbol].storage, Storage::Argument(_));
    transfer.back_if_writable |=
        is_dummy && capture.unmodified && capture.writers != Writers::OtherNames;
    transfer.alone_if_reached = capture.is_temporary && capture.has_other_names;
    transfer.if_reached = capture.passing == Passing::ValueUnlessPresent;
    !transfer.if_reached || capture.has_other_names
}

/// A device copy that is only sent can serve the next construct too, if the kernel leaves it as it is.
fn note_unwritten(unit: &Unit, kernel: &Kernel, Entry { item, base, transfer, .. }: &mut Entry) {
    let Some(capture) = base.expr().as_variable().and_then(|it| kernel.capture(it)) else { return };
    let ty = designator::selected(item);
    if !transfer.to || transfer.from || unit.holds_addresses(ty) {
        return;
    }
    match base {
        Base::Object(_) if capture.passing == Passing::Mapped => {
            let is_array = matches!(unit[capture.symbol].ty, Type::Array(_) | Type::Vector { .. });
            transfer.unwritten = is_array && capture.writers == Writers::Nobody;
        }
        Base::Object(_) => {}
        Base::Pointee(_) => {
            transfer.unwritten = capture.target_writers == Writers::Nobody;
            transfer.read_through = capture.target_writers == Writers::OtherNames;
        }
    }
}

fn entry(builder: &mut MapBuilder, capture: &Capture) -> Option<Entry> {
    let (unit, offload) = (builder.unit, builder.offload);
    let symbol = &unit[capture.symbol];
    let mut item = designator::variable(unit, capture.symbol, offload.span);
    let usual = Transfer { to: true, from: true, implicit: true, ..Transfer::default() };
    let transfer = match offload.variables.implicit(capture.symbol, unit) {
        _ if offload.variables.contributions.iter().any(|it| it.root() == item.root()) => usual,
        // Programs put the components on the device, and leave their owner to the compiler.
        Implicit::Mapped(transfer) if transfer.present && builder.is_mere_owner(&item) => usual,
        Implicit::Mapped(transfer) => Transfer { implicit: true, ..transfer },
        _ => usual,
    };
    let is_needed = offload.variables.needs_targets && shape::has_assumed_size(&symbol.ty);
    let transfer =
        Transfer { present: transfer.present || (is_needed && !transfer.if_present), ..transfer };
    let has_no_size = matches!(symbol.ty, Type::Vector { length: None, .. })
        && matches!(symbol.storage, Storage::Static | Storage::Global(_));
    if capture.passing == Passing::Translated || has_no_size {
        // The runtime looks the address up, so an entry is needed only to insist on finding it.
        if !transfer.present {
            return None;
        }
        item = shape::first_elements(&item, 0);
    }
    builder.entry(&item, builder.sparing_constants(&item, transfer), None)
}

impl MapBuilder<'_> {
    /// Whether it is a shallow record, and the kernel reaches data that lies apart from it.
    fn is_mere_owner(&self, item: &Expr) -> bool {
        self.offload.is_shallow
            && !self.with_components(item, Transfer::default()).components.is_empty()
    }
}
