//! Strided items that lie in each other's gaps, such as two rows of a Fortran matrix.
//!
//! An engine maps an item from its first byte to its last, and would take all between for
//! present. So an allocation that a data construct makes for an item with gaps has one reference
//! there, and its items are counted here. It grows when another reaches out of it.

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::{Locked, Spans, Table};
use crate::construct::{Item, flag};
use crate::data::device_addresses;
use crate::data::entries::map_type;
use crate::data::storage::{Storage, join};
use crate::engine::Operation;
use crate::engine::target::Target;
use crate::observer::{self, Role};
use crate::program::registry;
use crate::report::stop;
use crate::spans;

pub(super) static ALLOCATIONS: Table<Allocation> = Table::new();
/// Launches read it while they use an allocation, which cannot move meanwhile.
static IN_PLACE: RwLock<()> = RwLock::new(());

#[derive(Default)]
pub struct Allocation {
    /// The lowest address of the arrays that it is part of.
    base: usize,
    /// One for each reference, with whether that is structured.
    items: Vec<(Storage, bool)>,
    /// Their bytes, in order.
    present: Vec<Range<usize>>,
}

impl Allocation {
    fn recount(&mut self) {
        self.present = self.items.iter().flat_map(|it| it.0.runs()).collect();
        join(&mut self.present);
    }

    /// The bytes of `storage` that are present, and the others.
    fn split(&self, storage: &Storage) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
        let (mut present, mut absent) = (Vec::new(), Vec::new());
        for run in storage.runs() {
            let mut at = run.start;
            let later = &self.present[self.present.partition_point(|it| it.end <= run.start)..];
            for each in later.iter().take_while(|it| it.start < run.end) {
                absent.extend((at < each.start).then_some(at..each.start));
                present.push(at.max(each.start)..each.end.min(run.end));
                at = each.end;
            }
            absent.extend((at < run.end).then_some(at..run.end));
        }
        (present, absent)
    }

    /// Whether a kernel needs no more of `item` than is here. Of an array that it maps implicitly,
    /// a section will do.
    fn serves(&self, item: &Item) -> bool {
        let whole = item.storage.whole().filter(|_| item.flags & flag::IMPLICIT != 0);
        let is_within = |part: &Storage| {
            whole.as_ref().is_some_and(|it| it.start <= part.begin && part.span().end <= it.end)
        };
        self.items.iter().any(|(part, _)| *part == item.storage || is_within(part))
            || self.split(&item.storage).1.is_empty()
    }
}

fn reference(item: &Item) -> (Storage, bool) {
    (item.storage.clone(), item.flags & flag::STRUCTURED != 0)
}

fn has_new_gaps(target: Target, item: &Item) -> bool {
    item.storage.whole().is_none()
        && !registry::shares_memory()
        && target.mapped(item.storage.begin).is_none()
}

fn touches(table: &mut Spans<Allocation>, target: Target, item: &Item) -> bool {
    !item.storage.is_empty()
        && table.overlapping(target.number, item.storage.span()).next().is_some()
}

/// Whether an item is present, if that is counted here.
#[inline(always)]
pub fn is_present(target: Target, item: &Item) -> Option<bool> {
    let mut table = ALLOCATIONS.lock_unless_empty().filter(|_| !item.storage.is_empty())?;
    let around = table.overlapping(target.number, item.storage.span());
    around.map(|(_, allocation)| allocation.serves(item)).max()
}

/// Maps the items of a data construct that belong here, and marks them.
pub fn enter(target: Target, items: &mut [Item]) {
    if ALLOCATIONS.is_empty() && items.iter().all(|item| item.storage.whole().is_some()) {
        return;
    }
    let mut table = ALLOCATIONS.lock();
    let is_own = |item: &Item| {
        let span = item.storage.span();
        let is_held_by =
            |other: &Item| other.storage.whole().is_some_and(|it| spans::holds(&it, &span));
        item.flags & flag::MEMBER == 0
            && has_new_gaps(target, item)
            && !items.iter().any(is_held_by)
    };
    let own: Vec<_> = items.iter().filter(|item| is_own(item)).cloned().collect();
    let is_near = |item: &Item| {
        let span = item.storage.span();
        own.iter().map(|it| it.storage.span()).any(|it| spans::overlap(&it, &span))
    };
    let mut taken = Vec::new();
    for item in items {
        if !item.storage.is_empty() && (is_near(item) || touches(&mut table, target, item)) {
            item.flags |= flag::COUNTED_APART;
            taken.push(item.clone());
        }
    }
    add(&mut table, target, &taken);
}

/// Unmaps the items of a data construct that belong here, and marks them.
pub fn exit(target: Target, items: &mut [Item]) {
    let Some(mut table) = ALLOCATIONS.lock_unless_empty() else { return };
    let mut taken = Vec::new();
    for item in items.iter_mut().filter(|item| item.storage.begin != 0) {
        if table.overlapping(target.number, item.storage.span()).next().is_some() {
            item.flags |= flag::COUNTED_APART;
            taken.push(item.clone());
        }
    }
    remove(&mut table, target, &taken);
}

/// Replaces the items of an update that lie here with their present parts.
pub fn narrow(target: Target, items: &mut Vec<Item>) {
    let Some(mut table) = ALLOCATIONS.lock_unless_empty() else { return };
    for item in std::mem::take(items) {
        let around = table.overlapping(target.number, item.storage.span());
        let parts: Vec<_> = around.map(|(_, it)| it.split(&item.storage).0).collect();
        let part = |run| Item { storage: Item::over(run).storage, ..item.clone() };
        items.extend(parts.iter().flatten().cloned().map(part));
        items.extend(parts.is_empty().then_some(item));
    }
}

/// What a launch holds while it runs.
pub enum Visit {
    /// The items that it has mapped here. No other thread maps anything in the gaps of these, or of
    /// those that it maps by itself.
    Changes(Locked<Allocation>, Vec<Item>),
    Uses(#[expect(dead_code, reason = "it is only held")] RwLockReadGuard<'static, ()>),
}

/// Maps the items of a launch that belong here, and leaves the engine nothing to copy of them.
pub fn visit(target: Target, items: &mut [Item]) -> Option<Visit> {
    let is_alone = !items.iter().any(|item| has_new_gaps(target, item));
    if is_alone && ALLOCATIONS.is_empty() {
        return None;
    }
    let (mut table, mut taken) = (ALLOCATIONS.lock(), Vec::new());
    for item in items.iter_mut().filter(|item| !item.storage.is_empty()) {
        let mut around = table.overlapping(target.number, item.storage.span()).peekable();
        if around.peek().is_some() && !around.any(|(_, allocation)| allocation.serves(item)) {
            taken.push(item.clone());
            item.flags &=
                if item.flags & flag::ALWAYS == 0 { !(flag::TO | flag::FROM) } else { !0 };
        }
    }
    add(&mut table, target, &taken);
    if !is_alone || !taken.is_empty() {
        return Some(Visit::Changes(table, taken));
    }
    let uses = items.iter().any(|item| touches(&mut table, target, item));
    uses.then(|| Visit::Uses(IN_PLACE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Visit {
    pub fn end(self, target: Target) {
        if let Visit::Changes(mut table, items) = self {
            remove(&mut table, target, &items);
        }
    }
}

/// Storage that a construct lists twice counts once.
fn distinct(items: &[Item]) -> impl Iterator<Item = &Item> {
    let is_first = |&(index, item): &(usize, &Item)| {
        !items[..index].iter().any(|other| other.storage == item.storage)
    };
    items.iter().enumerate().filter(is_first).map(|(_, item)| item)
}

fn add(table: &mut Spans<Allocation>, target: Target, items: &[Item]) {
    let mut hulls: Vec<_> = items.iter().map(|item| (item.storage.span(), item.base)).collect();
    hulls.sort_unstable_by_key(|(span, _)| span.start);
    hulls.dedup_by(|next, kept| {
        let joins = next.0.start < kept.0.end;
        if joins {
            *kept = (kept.0.start..kept.0.end.max(next.0.end), kept.1.min(next.1));
        }
        joins
    });
    hulls.into_iter().for_each(|(span, base)| make_room(table, target, span, base));
    for item in items.iter().filter(|item| item.flags & flag::ZERO != 0) {
        let Some((_, allocation)) = table.at(target.number, item.storage.begin) else { continue };
        for run in allocation.split(&item.storage).1 {
            let address = target.mapped(run.start).unwrap_or(0);
            target.devices.engine.zero(target, address, run.len());
        }
    }
    for item in items.iter().filter(|item| item.flags & flag::TO != 0) {
        let Some((_, allocation)) = table.at(target.number, item.storage.begin) else { continue };
        // New storage may as well take the gaps too, in one transfer.
        let absent = match allocation.items.is_empty() {
            true => vec![item.storage.span()],
            false => allocation.split(&item.storage).1,
        };
        target.apply(Operation::Update, map_type::TO, absent);
    }
    for item in distinct(items) {
        if let Some((_, allocation)) = table.at(target.number, item.storage.begin) {
            allocation.items.push(reference(item));
            allocation.recount();
        }
    }
}

/// Makes one allocation hold `span`, with the contents of those that overlap it.
fn make_room(table: &mut Spans<Allocation>, target: Target, mut span: Range<usize>, base: usize) {
    if table.at(target.number, span.start).is_some_and(|(there, _)| span.end <= there.end) {
        return;
    }
    let (mut merged, mut contents) = (Allocation { base, ..Allocation::default() }, Vec::new());
    for start in table.starts(target.number, span.clone()) {
        let Some((old, allocation)) = table.remove(target.number, start) else { continue };
        drop(IN_PLACE.write());
        let address = target.mapped(start).unwrap_or(0);
        if device_addresses::any_in(address..address + old.len()) {
            let why = "a list item lies in the gaps of an array whose device address is in use";
            stop(format_args!("{}: {why}; map the whole array first", target.site));
        }
        contents.push((
            start,
            observer::serving(Role::Runtime, || target.download(address, old.len())),
        ));
        target.apply(Operation::Unmap, map_type::DELETE, [old.clone()]);
        span = span.start.min(old.start)..span.end.max(old.end);
        merged.base = merged.base.min(allocation.base);
        merged.items.extend(allocation.items);
    }
    target.reserve(merged.base.min(span.start), span.clone());
    for (start, bytes) in contents {
        let address = target.mapped(start).unwrap_or(0);
        observer::serving(Role::Runtime, || target.upload(address, &bytes));
    }
    merged.recount();
    table.insert(target.number, span, merged);
}

fn remove(table: &mut Spans<Allocation>, target: Target, items: &[Item]) {
    let device = target.number;
    let mut copies = Vec::new();
    for item in items.iter().filter(|item| item.flags & flag::FROM != 0) {
        for (span, allocation) in table.overlapping(device, item.storage.span()) {
            copies.push((span.start, item.flags, allocation.split(&item.storage).0));
        }
    }
    for item in distinct(items) {
        let deletes =
            items.iter().any(|it| it.storage == item.storage && it.flags & flag::DELETE != 0);
        let mut own = Allocation { items: vec![reference(item)], ..Allocation::default() };
        own.recount();
        let meets = |(part, is_structured): &(Storage, bool)| {
            *is_structured == own.items[0].1
                && (item.storage.is_empty() || !own.split(part).0.is_empty())
        };
        for (_, allocation) in table.overlapping(device, item.storage.span()) {
            let parts = &mut allocation.items;
            let same = parts.iter().position(|part| *part == own.items[0]);
            if deletes {
                parts.retain(|part| !meets(part));
            } else if let Some(index) = same.or_else(|| parts.iter().position(meets)) {
                parts.remove(index);
            }
            allocation.recount();
        }
    }
    for (start, flags, mut runs) in copies {
        if let Some((_, allocation)) = table.at(device, start).filter(|_| flags & flag::ALWAYS == 0)
        {
            let last = |run| allocation.split(&Item::over(run).storage).1;
            runs = runs.into_iter().flat_map(last).collect();
        }
        target.apply(Operation::Update, map_type::FROM, runs);
    }
    for item in items {
        let around = table.overlapping(device, item.storage.span());
        let unused: Vec<_> = around.filter(|it| it.1.items.is_empty()).map(|it| it.0).collect();
        for span in unused {
            table.remove(device, span.start);
            target.apply(Operation::Unmap, 0, [span]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_crosses_the_rows_that_are_present() {
        let row = |begin| {
            let mut row = Storage::new(begin, 4);
            row.repeat(3, 16);
            row
        };
        let mut matrix = Allocation {
            items: vec![(row(104), false), (row(108), true)],
            ..Allocation::default()
        };
        matrix.recount();
        assert_eq!(matrix.present, [104..112, 120..128, 136..144]);
        let (present, absent) = matrix.split(&Storage::new(116, 32));
        assert_eq!(
            (present, absent),
            (vec![120..128, 136..144], vec![116..120, 128..136, 144..148])
        );
        assert!(matrix.split(&row(100)).0.is_empty());
    }
}
