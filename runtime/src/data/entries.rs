//! Turns a construct's list items into map entries.
//!
//! An engine counts a reference for each entry, and copies only at the first and the last. So
//! items that share storage become one entry that allocates, followed by members that copy.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::construct::{Attachment, Item, Reason, flag};
use map_type::member_of;

/// The bits of a map entry's type, which are libomptarget's.
pub mod map_type {
    pub const TO: i64 = 0x1;
    pub const FROM: i64 = 0x2;
    pub const ALWAYS: i64 = 0x4;
    pub const DELETE: i64 = 0x8;
    pub const PARAMETER: i64 = 0x20;
    pub const PRIVATE: i64 = 0x80;
    pub const LITERAL: i64 = 0x100;
    pub const IMPLICIT: i64 = 0x200;
    pub const CLOSE: i64 = 0x400;
    pub const PRESENT: i64 = 0x1000;
    /// It counts a structured reference, as OpenACC's regions do.
    pub const HOLD: i64 = 0x2000;
    pub const ATTACH: i64 = 0x4000;
    /// The kernel hardly touches it, and the host is to have it afterwards. libomptarget ignores this.
    pub const RESULT: i64 = 1 << 40;
    /// Its mapping lasts for one construct's kernels, as that of a parameter does. The same.
    pub const BRIEF: i64 = 1 << 41;
    /// They do not write it, if it was not present before. The same.
    pub const UNWRITTEN: i64 = 1 << 42;
    /// It may hold pointers. The same.
    pub const POINTERS: i64 = 1 << 43;
    /// New storage for it is filled with zeros. Only the direct engine knows this.
    pub const ZERO: i64 = 1 << 44;
    /// It counts an attachment, or with an unmapping a detachment. The same.
    pub const COUNTED: i64 = 1 << 45;

    /// Marks an entry that lies in the allocation of entry `parent`, and leaves its reference
    /// count alone. The index itself only decides alignment, so a large one may saturate.
    pub fn member_of(parent: usize) -> i64 {
        (parent.min(0x7ffe) as i64 + 1) << 48
    }
}

/// One of [`Entries`].
pub struct Entry {
    pub name: Option<&'static CStr>,
    bits: i64,
    pub base: usize,
    pub span: Range<usize>,
}

impl Entry {
    /// Whether it has any of these bits.
    #[inline(always)]
    pub fn has(&self, bits: i64) -> bool {
        self.bits & bits != 0
    }

    /// The pointer or descriptor of an entry that attaches it.
    pub fn pointer(&self) -> Range<usize> {
        self.base..self.base + self.span.len()
    }

    #[inline(always)]
    pub fn is_member(&self) -> bool {
        self.bits >> 48 != 0
    }
}

#[derive(Default)]
pub struct Entries {
    pub bases: Vec<usize>,
    pub begins: Vec<usize>,
    pub sizes: Vec<i64>,
    pub types: Vec<i64>,
    /// Empty unless an entry has a name.
    names: Vec<usize>,
    /// Items by address. Each group is a range of this.
    order: Vec<usize>,
    groups: Vec<Group>,
    /// For each item, the storage that must be in one allocation with it.
    reach: Vec<Range<usize>>,
    pieces: Vec<(i64, usize, usize)>,
}

/// Items that share one allocation.
struct Group {
    items: Range<usize>,
    span: Range<usize>,
    /// One plain item, which needs one entry.
    simple: bool,
    emitted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Enter,
    Exit,
    /// Both, around a kernel.
    Launch,
}

/// A kernel parameter, once all that this construct does not map has been looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Value(u64),
    /// The device address of `base`, in the allocation that holds item `item`.
    Within {
        item: usize,
        base: usize,
    },
    Copy {
        base: usize,
        begin: usize,
        bytes: usize,
    },
}

fn translate(flags: u32) -> i64 {
    const BITS: [(u32, i64); 12] = [
        (flag::STRUCTURED, map_type::HOLD),
        (flag::ZERO, map_type::ZERO),
        (flag::POINTERS, map_type::POINTERS),
        (flag::UNWRITTEN | flag::UNWRITTEN_IF_NEW, map_type::UNWRITTEN),
        (flag::RESULT, map_type::RESULT),
        (flag::TO, map_type::TO),
        (flag::FROM, map_type::FROM),
        (flag::DELETE, map_type::DELETE),
        (flag::ALWAYS, map_type::ALWAYS),
        (flag::CLOSE, map_type::CLOSE),
        (flag::PRESENT, map_type::PRESENT),
        (flag::IMPLICIT, map_type::IMPLICIT),
    ];
    BITS.iter().fold(0, |bits, (ours, theirs)| if flags & ours != 0 { bits | theirs } else { bits })
}

/// A parameter's name, map type, base and storage. With `maps`, a list item has no other entry.
#[inline(always)]
fn parameter(
    items: &[Item],
    slot: Slot,
    maps: bool,
) -> (Option<&'static CStr>, i64, usize, Range<usize>) {
    use map_type::{IMPLICIT, LITERAL, PARAMETER, PRIVATE, TO};
    match slot {
        Slot::Value(value) => {
            (None, PARAMETER | LITERAL, value as usize, value as usize..value as usize)
        }
        Slot::Copy { base, begin, bytes } => {
            (None, PARAMETER | PRIVATE | TO, base, begin..begin + bytes)
        }
        Slot::Within { item, base } => {
            let item = &items[item];
            let bits = if maps { translate(item.flags) } else { IMPLICIT | member_of(usize::MAX) };
            (item.name, PARAMETER | bits, base, item.storage.span())
        }
    }
}

/// The place for the next `count` elements of a vector.
#[inline(always)]
fn room<T>(vector: &mut Vec<T>, count: usize) -> &mut [MaybeUninit<T>] {
    vector.reserve(count);
    &mut vector.spare_capacity_mut()[..count]
}

/// Whether each item with storage is one parameter, has no name, and is apart from all others. Most
/// launches are like this, and need no groups.
#[inline(always)]
fn are_plain_parameters(items: &[Item], slots: &[Slot]) -> bool {
    const FEW: usize = 32;
    if items.len() > FEW {
        return false;
    }
    let mut passed = 0u32;
    for slot in slots {
        if let Slot::Within { item, base } = *slot {
            if passed & 1 << item != 0 || items[item].base != base {
                return false;
            }
            passed |= 1 << item;
        }
    }
    let is_plain = |(index, item): (usize, &Item)| {
        let Some(span) = item.storage.whole() else { return false };
        let is_apart = |other: &Item| {
            let theirs = other.storage.whole().unwrap_or_default();
            theirs.is_empty()
                || other.base != item.base && (theirs.end <= span.start || span.end <= theirs.start)
        };
        span.is_empty()
            || item.flags & flag::MEMBER == 0
                && item.name.is_none()
                && passed & 1 << index != 0
                && items[..index].iter().all(is_apart)
    };
    items.iter().enumerate().all(is_plain)
}

impl Entries {
    pub fn len(&self) -> usize {
        self.types.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        let parts = self.types.iter().zip(&self.bases).zip(self.begins.iter().zip(&self.sizes));
        parts.enumerate().map(|(index, ((&bits, &base), (&begin, &size)))| {
            let name = self.names.get(index).filter(|&&name| name != 0);
            // SAFETY: the names are those of items, which last as long as the program.
            let name = name.map(|&name| unsafe { CStr::from_ptr(name as *const _) });
            Entry { name, bits, base, span: begin..begin + size as usize }
        })
    }

    /// Whether the next entry is a member of this one.
    pub fn has_members(&self, index: usize) -> bool {
        self.types.get(index + 1).is_some_and(|next| next >> 48 == member_of(index) >> 48)
    }

    pub fn clear(&mut self) {
        self.bases.clear();
        self.begins.clear();
        self.sizes.clear();
        self.types.clear();
        self.names.clear();
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        name: Option<&'static CStr>,
        bits: i64,
        base: usize,
        span: Range<usize>,
    ) {
        self.bases.push(base);
        self.begins.push(span.start);
        self.sizes.push(span.len() as i64);
        self.types.push(bits);
        if name.is_some() || !self.names.is_empty() {
            self.name_last(name);
        }
    }

    #[cold]
    fn name_last(&mut self, name: Option<&CStr>) {
        self.names.resize(self.len() - 1, 0);
        self.names.push(name.map_or(0, |name| name.as_ptr() as usize));
    }

    /// The array of names, or null.
    pub fn names(&self) -> *const usize {
        if self.names.is_empty() { std::ptr::null() } else { self.names.as_ptr() }
    }

    /// The entries that copy the elements of `items` in one `direction`.
    pub fn motion<'a>(&mut self, items: impl Iterator<Item = &'a Item>, direction: u32) {
        self.clear();
        // The array that a mapper is applied to moves nothing itself, and is one allocation.
        let mut array = 0..0;
        for item in items {
            let bits = translate(item.flags & (direction | flag::POINTERS));
            if item.flags & direction == 0 {
                array = item.storage.span();
                continue;
            }
            for run in item.storage.runs() {
                match (self.types.last(), self.begins.last(), self.sizes.last_mut()) {
                    (Some(&last), Some(begin), Some(size))
                        if last == bits
                            && begin + *size as usize == run.start
                            && array.contains(begin)
                            && run.end <= array.end =>
                    {
                        *size += run.len() as i64;
                    }
                    _ => self.push(item.name, bits, item.base, run),
                }
            }
        }
    }

    /// The entries that map or unmap `items`, and pass `slots` to a kernel in their order.
    #[inline(always)]
    pub fn mapping(&mut self, phase: Phase, items: &[Item], attach: &[Attachment], slots: &[Slot]) {
        self.clear();
        if phase == Phase::Launch && attach.is_empty() && are_plain_parameters(items, slots) {
            self.pass_plainly(items, slots);
        } else {
            self.grouped(phase, items, attach, slots);
        }
    }

    /// Adds an entry for each slot, and no other.
    #[inline(always)]
    fn pass_plainly(&mut self, items: &[Item], slots: &[Slot]) {
        let count = slots.len();
        let (bases, begins) = (room(&mut self.bases, count), room(&mut self.begins, count));
        let (sizes, types) = (room(&mut self.sizes, count), room(&mut self.types, count));
        for (index, slot) in slots.iter().enumerate() {
            let (_, bits, base, span) = parameter(items, *slot, true);
            bases[index].write(base);
            begins[index].write(span.start);
            sizes[index].write(span.len() as i64);
            types[index].write(bits);
        }
        // SAFETY: the vectors were empty, and this many elements of each have been written.
        unsafe {
            self.bases.set_len(count);
            self.begins.set_len(count);
            self.sizes.set_len(count);
            self.types.set_len(count);
        }
    }

    #[inline(never)]
    fn grouped(&mut self, phase: Phase, items: &[Item], attach: &[Attachment], slots: &[Slot]) {
        self.group(phase, items);
        // A plain item that is a parameter needs no second entry. The others come first, because
        // libomptarget unmaps backwards, and only the last entry of an allocation can free it.
        for slot in slots {
            if let Slot::Within { item, base } = *slot
                && let Some(group) = self.group_of(items, item)
                && group.simple
                && items[item].base == base
                && slots
                    .iter()
                    .filter(|it| matches!(it, Slot::Within { item: it, .. } if *it == item))
                    .count()
                    == 1
            {
                group.emitted = true;
            }
        }
        for index in 0..self.groups.len() {
            if !self.groups[index].emitted {
                self.emit(phase, items, index);
            }
        }
        for slot in slots {
            let maps = matches!(*slot, Slot::Within { item, .. }
                if self.group_of(items, item).is_some_and(|group| group.emitted));
            let (name, bits, base, span) = parameter(items, *slot, maps);
            self.push(name, bits, base, span);
        }
        self.attach(attach);
    }

    pub fn attach(&mut self, attachments: &[Attachment]) {
        for Attachment { pointer, bytes, target, .. } in attachments {
            // The engine skips the copy when the device already holds that value.
            self.push(None, map_type::ATTACH | map_type::ALWAYS, *pointer, *target..target + bytes);
        }
    }

    /// The same, where those of the list items are counted.
    pub fn count_attachments(&mut self, attachments: &[Attachment], items: &[Item]) {
        let first = self.len();
        self.attach(attachments);
        for (bits, attachment) in self.types[first..].iter_mut().zip(attachments) {
            if let Reason::Listed(item) = attachment.reason {
                *bits |= map_type::COUNTED | translate(items[item].flags & flag::DELETE);
            }
        }
    }

    /// The allocations of the last mapping that have an item with this flag.
    pub fn spans_with(&self, items: &[Item], flag: u32) -> impl Iterator<Item = Range<usize>> {
        let has_flag = move |&index: &usize| items[index].flags & flag != 0;
        let groups = self.groups.iter();
        let groups = groups.filter(move |it| self.order[it.items.clone()].iter().any(has_flag));
        groups.map(|group| group.span.clone())
    }

    /// The storage that a launch allocates for an item that is not present.
    pub fn allocation(&mut self, items: &[Item], item: usize) -> Option<Range<usize>> {
        self.group(Phase::Launch, items);
        let begin = items[item].storage.begin;
        Some(self.group_of(items, item)?.span.clone()).filter(|span| span.contains(&begin))
    }

    fn group_of(&mut self, items: &[Item], item: usize) -> Option<&mut Group> {
        let begin = items[item].storage.begin;
        let index = self.groups.partition_point(|group| group.span.start <= begin);
        self.groups.get_mut(index.checked_sub(1)?)
    }

    fn group(&mut self, phase: Phase, items: &[Item]) {
        // An empty item still counts a reference to what it points into, but around a kernel the
        // two counts cancel.
        let counts = |item: &Item| {
            item.storage.begin != 0
                && item.flags & flag::COUNTED_APART == 0
                && !(phase == Phase::Launch && item.storage.is_empty())
        };
        let (order, reach) = (&mut self.order, &mut self.reach);
        order.clear();
        order.extend((0..items.len()).filter(|&index| counts(&items[index])));
        reach.clear();
        reach.extend(items.iter().map(|item| item.storage.span()));

        // A kernel reaches all the parts of a variable from one address.
        let together =
            |index: usize| phase == Phase::Launch || items[index].flags & flag::MEMBER != 0;
        order.sort_unstable_by_key(|&index| (together(index), items[index].base));
        let siblings = |&a: &usize, &b: &usize| together(a) && items[a].base == items[b].base;
        for family in order.chunk_by(siblings).filter(|family| family.len() > 1) {
            let hull = family.iter().fold(reach[family[0]].clone(), |hull, &index| {
                hull.start.min(reach[index].start)..hull.end.max(reach[index].end)
            });
            family.iter().for_each(|&index| reach[index] = hull.clone());
        }

        order.sort_unstable_by_key(|&index| {
            (reach[index].start, usize::MAX - reach[index].end, index)
        });
        self.groups.clear();
        for (position, &index) in order.iter().enumerate() {
            let (span, item) = (reach[index].clone(), &items[index]);
            match self.groups.last_mut() {
                Some(group) if span.start < group.span.end => {
                    group.items.end = position + 1;
                    group.span.end = group.span.end.max(span.end);
                    group.simple = false;
                }
                _ => {
                    let simple = item.storage.run_count() == 1 && item.flags & flag::MEMBER == 0;
                    let items = position..position + 1;
                    self.groups.push(Group { items, span, simple, emitted: false });
                }
            }
        }
    }

    fn emit(&mut self, phase: Phase, items: &[Item], index: usize) {
        let Group { items: positions, span, simple, .. } = &self.groups[index];
        let (span, members) = (span.clone(), &self.order[positions.clone()]);
        let first = &items[members[0]];
        if *simple {
            let brief = if phase == Phase::Launch { map_type::BRIEF } else { 0 };
            return self.push(first.name, translate(first.flags) | brief, first.base, span);
        }
        let members = || members.iter().map(|&index| &items[index]);
        let all = members().fold(0, |all, item| all | item.flags);
        let base = members().map(|item| item.base).min().unwrap_or(first.base);
        const OF_STORAGE: u32 = flag::CLOSE | flag::POINTERS | flag::ZERO;
        let shared =
            translate(all & (flag::DELETE | flag::IMPLICIT | flag::STRUCTURED | OF_STORAGE));

        let mut pieces = std::mem::take(&mut self.pieces);
        pieces.clear();
        for item in members().filter(|item| !item.storage.is_empty()) {
            let always = translate(item.flags & flag::ALWAYS);
            if item.flags & flag::TO != 0 && phase != Phase::Exit {
                // New storage may as well take the gaps too, in one transfer.
                let span = item.storage.span();
                pieces.push((map_type::TO, span.start, span.end));
            }
            if item.flags & flag::FROM != 0 && phase != Phase::Enter {
                let runs = item.storage.runs();
                pieces.extend(runs.map(|run| (map_type::FROM | always, run.start, run.end)));
            }
        }
        pieces.sort_unstable();
        pieces.dedup_by(|next, kept| {
            let joins = next.0 == kept.0 && next.1 <= kept.2;
            kept.2 = if joins { kept.2.max(next.2) } else { kept.2 };
            joins
        });
        if pieces.is_empty() {
            // An engine aligns part of a structure only if a member follows.
            pieces.push((0, span.start, span.end));
        }
        let member = shared | member_of(self.len());
        self.push(first.name, shared, base, span);
        for &(bits, begin, end) in &pieces {
            self.push(first.name, bits | member, base, begin..end);
        }
        self.pieces = pieces;
    }
}

#[cfg(test)]
mod tests;
