//! Lets a deep copy by hand work beside the standard's.
//!
//! A record holds a reference to each of its allocatable components. So in the sequence enter `x`,
//! enter `x%a`, exit `x%a`, exit `x`, the standard copies nothing where `x%a` is named. Here the
//! first `enter data` that names it copies in, unless device code may have written it, and the last
//! `exit data` that names it copies out.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::{Spans, Table};
use crate::construct::{Item, flag};
use crate::data::components::Part;
use crate::data::entries::map_type;
use crate::data::storage::host_bytes;
use crate::engine::Operation;
use crate::engine::target::Target;
use crate::recent::Recent;

/// The storage of the components that data constructs have mapped with their owners.
pub(super) static COMPONENTS: Table<Owned> = Table::new();
/// By its descriptor, where each component that is [`Owned::left`] starts. It is locked second.
pub(super) static LEFT: Table<usize> = Table::new();

/// Counts the times when components have stopped counting as written. It changes under their lock.
static RESETS: AtomicU64 = AtomicU64::new(0);
/// Counts those times, and the components that are added.
static VERSION: AtomicUsize = AtomicUsize::new(1);

/// While this stays the same, no component needs to be [`expose`]d twice.
#[inline(always)]
pub fn resets() -> u64 {
    RESETS.load(Ordering::Acquire)
}

fn reset() {
    VERSION.fetch_add(1, Ordering::Release);
    RESETS.fetch_add(1, Ordering::Release);
}

#[derive(Default)]
pub(super) struct Owned {
    descriptor: Range<usize>,
    /// The references that it has for its owner's sake.
    owners: usize,
    /// Those of them whose directive named it too.
    joint: usize,
    /// How often each stretch of it has been entered by name, and not left.
    names: BTreeMap<(usize, usize), usize>,
    /// The device may have values that the host has not.
    written: bool,
    /// Its descriptor when the last `exit data` named it. The program may deallocate it since.
    left: Option<Box<[u8]>>,
    /// The host's values when that directive did not copy the device's.
    discarded: Option<u64>,
}

/// The list items of a data construct, and the components that follow from them.
pub struct Items<'a> {
    pub items: &'a mut [Item],
    /// Those of one list item are next to each other, in the order of the list items.
    pub parts: &'a [Part],
    /// The number of list items, which come first.
    pub listed: usize,
    /// The construct is `enter data` or `exit data`.
    pub by_hand: bool,
}

impl Items<'_> {
    /// A list item, and the components that go with it.
    fn family(&self, root: usize) -> impl Iterator<Item = usize> + use<'_> {
        let own = &self.parts[self.parts.partition_point(|part| part.root < root)..];
        let own = own.iter().take_while(move |part| part.root == root).map(|part| part.item);
        [root].into_iter().chain(own.filter(|&item| item >= self.listed))
    }

    fn named(&self) -> Range<usize> {
        0..if self.by_hand { self.listed } else { 0 }
    }
}

fn fingerprint(item: &Item) -> u64 {
    // SAFETY: these are the bytes of a list item.
    let runs = item.storage.runs().map(|run| (run.start, unsafe { host_bytes(run) }));
    BuildHasherDefault::<DefaultHasher>::default().hash_one(runs.collect::<Vec<_>>())
}

fn key(item: &Item) -> (usize, usize) {
    (item.storage.begin, item.storage.span().end)
}

/// Before the items are mapped.
pub fn enter(target: Target, list: Items) {
    if list.parts.is_empty() && COMPONENTS.is_empty() {
        return;
    }
    let (mut table, device) = (COMPONENTS.lock(), target.number);
    let mut copied = Vec::new();
    for root in list.named() {
        let Some((_, owned)) = table.at(device, list.items[root].storage.begin) else { continue };
        let count = owned.names.entry(key(&list.items[root])).or_default();
        *count += 1;
        if *count > 1 {
            continue;
        }
        for index in list.family(root) {
            let item = &list.items[index];
            let Some((_, owned)) = table.at(device, item.storage.begin) else { continue };
            if owned.left.take().is_some() {
                LEFT.lock().remove(device, owned.descriptor.start);
            }
            if owned.discarded.take().is_some_and(|before| before != fingerprint(item)) {
                owned.written = false;
                reset();
            }
            if !owned.written && (index == root || owned.names.is_empty()) {
                copied.push(index);
            }
        }
    }
    for Part { item: index, descriptor, .. } in list.parts {
        let item = &list.items[*index];
        let is_joint = list.named().contains(index);
        let is_present = target.mapped(item.storage.begin).is_some();
        if !is_present || table.at(device, item.storage.begin).is_none() {
            let names = is_joint.then(|| (key(item), 1)).into_iter().collect();
            let owned = Owned { names, written: is_present, ..Owned::default() };
            table.insert(device, item.storage.span(), owned);
            VERSION.fetch_add(1, Ordering::Release);
        }
        let Some((_, owned)) = table.at(device, item.storage.begin) else { continue };
        if owned.left.is_none() {
            owned.descriptor = descriptor.clone();
        }
        owned.owners += 1;
        owned.joint += usize::from(is_joint);
    }
    for index in copied {
        let item = &mut list.items[index];
        item.flags |= if item.flags & flag::TO != 0 { flag::ALWAYS } else { 0 };
    }
}

/// Before the items are unmapped.
pub fn exit(target: Target, list: Items) {
    let Some(mut table) = COMPONENTS.lock_unless_empty() else { return };
    let device = target.number;
    let mut twice = Vec::new();
    for Part { item: index, .. } in list.parts {
        let is_joint = list.named().contains(index);
        let item = &mut list.items[*index];
        let Some((_, owned)) = table.at(device, item.storage.begin) else { continue };
        owned.owners = owned.owners.saturating_sub(1);
        if is_joint && owned.joint == 0 && !owned.names.is_empty() {
            // The owner and the component were entered one after the other, and leave together.
            twice.push(item.storage.span());
        }
        owned.joint = owned.joint.saturating_sub(usize::from(is_joint));
        if *index >= list.listed && owned.left.is_some() && !owned.written {
            // It has been copied out, and the host may have gone on with it.
            item.flags &= !flag::FROM;
        }
    }
    for root in list.named() {
        let Some((_, owned)) = table.at(device, list.items[root].storage.begin) else { continue };
        let name = key(&list.items[root]);
        if let Some(count @ 2..) = owned.names.remove(&name) {
            owned.names.insert(name, count - 1);
            continue;
        }
        for index in list.family(root).collect::<Vec<_>>() {
            let item = &mut list.items[index];
            if let Some((span, owned)) = table.at(device, item.storage.begin)
                && (index == root || owned.names.is_empty())
            {
                owned.leave(device, span, item);
            }
        }
    }
    twice.into_iter().for_each(|span| target.apply(Operation::Unmap, 0, [span]));
}

impl Owned {
    fn leave(&mut self, device: i32, span: Range<usize>, item: &mut Item) {
        reset();
        if item.flags & flag::FROM != 0 {
            item.flags |= flag::ALWAYS;
            self.written &= item.storage.whole() != Some(span.clone());
        } else if self.written && self.owners > 0 && item.flags & flag::DELETE == 0 {
            self.discarded = Some(fingerprint(item));
        }
        if self.names.is_empty() && self.owners > 0 && self.left.is_none() {
            // SAFETY: an owner that is still mapped holds it.
            self.left = Some(unsafe { host_bytes(self.descriptor.clone()) }.into());
            LEFT.lock().insert(device, self.descriptor.clone(), span.start);
        }
    }
}

/// After the items are unmapped.
pub fn exited(target: Target, items: &[Item]) {
    let Some(mut table) = COMPONENTS.lock_unless_empty() else { return };
    let device = target.number;
    for item in items {
        // An owner cannot lead to a component that has been deallocated.
        release_deallocated_in(&mut table, target, item.storage.span(), false);
        if let Some((span, owned)) = table.at(device, item.storage.begin)
            && (owned.owners == 0 || target.mapped(span.start).is_none())
        {
            forget(&mut table, device, span.start);
        }
    }
}

/// Unmaps what is left of deallocated components where `items` now lie.
pub fn make_way(target: Target, items: &[Item]) {
    if LEFT.is_empty() {
        return;
    }
    let mut table = COMPONENTS.lock();
    for item in items {
        for start in table.starts(target.number, item.storage.span()) {
            if is_deallocated(&mut table, target.number, start) {
                release(&mut table, target, start);
            }
        }
    }
}

fn is_deallocated(table: &mut Spans<Owned>, device: i32, address: usize) -> bool {
    let Some((span, Owned { left: Some(before), descriptor, .. })) = table.at(device, address)
    else {
        return false;
    };
    let (before, descriptor) = (before.clone(), descriptor.clone());
    (!span.contains(&descriptor.start) && is_deallocated(table, device, descriptor.start))
        // SAFETY: its owner is mapped, and has not been deallocated.
        || *before != *unsafe { host_bytes(descriptor) }
}

/// Releases the deallocated components of the records in `owners`. All are, if those `are_gone`.
fn release_deallocated_in(
    table: &mut Spans<Owned>,
    target: Target,
    owners: Range<usize>,
    are_gone: bool,
) {
    let Some(mut left) = LEFT.lock_unless_empty() else { return };
    let starts: Vec<_> = left.overlapping(target.number, owners).map(|(_, at)| *at).collect();
    drop(left);
    for start in starts {
        if are_gone || is_deallocated(table, target.number, start) {
            release(table, target, start);
        }
    }
}

fn release(table: &mut Spans<Owned>, target: Target, start: usize) {
    let Some(span) = forget(table, target.number, start) else { return };
    target.apply(Operation::Unmap, map_type::DELETE, [span.clone()]);
    super::pointers::remove_holders(target, &[Item::over(span.clone())]);
    release_deallocated_in(table, target, span, true);
}

fn forget(table: &mut Spans<Owned>, device: i32, start: usize) -> Option<Range<usize>> {
    let (span, owned) = table.remove(device, start)?;
    if owned.left.is_some() {
        LEFT.lock().remove(device, owned.descriptor.start);
    }
    Some(span)
}

/// Notes that device code may write whichever components overlap `spans`.
#[inline(always)]
pub fn expose(device: i32, spans: impl Iterator<Item = Range<usize>>) {
    thread_local! {
        static EXPOSED: Recent<bool> = const { Recent::new() };
    }
    if COMPONENTS.is_empty() {
        return;
    }
    let state = VERSION.load(Ordering::Acquire) << u16::BITS | device as usize;
    spans.for_each(|span| {
        EXPOSED.with(|it| it.get([span.start, span.end, state], || expose_span(device, span)));
    });
}

#[inline(never)]
fn expose_span(device: i32, span: Range<usize>) -> bool {
    for (_, owned) in COMPONENTS.lock().overlapping(device, span) {
        (owned.written, owned.discarded) = (true, None);
    }
    true
}
