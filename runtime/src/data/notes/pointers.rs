//! Keeps the host's pointers as they are, whatever is copied back.
//!
//! After any `from` entry, libomptarget gives every attached pointer of that allocation the value
//! that it had when it was attached. That would undo a swap or a deallocation.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Table;
use crate::construct::{Attachment, Item, Reason, flag};
use crate::data::storage::{coverage, host_bytes};
use crate::engine::company::Company;
use crate::engine::target::Target;
use crate::program::registry;

/// The lasting allocations that can hold pointers. Each has its attached ones, by address, with the
/// host's bytes at the time.
pub(super) static HOLDERS: Table<BTreeMap<usize, Box<[u8]>>> = Table::new();

/// Notes the allocations that a data construct makes or finds for items that hold pointers.
pub fn add_holders(target: Target, spans: impl Iterator<Item = Range<usize>>) {
    for span in spans.filter(|span| !span.is_empty()) {
        let mut holders = HOLDERS.lock();
        if holders.overlapping(target.number, span.clone()).next().is_none() {
            holders.insert(target.number, span, BTreeMap::new());
        }
    }
}

pub fn holders(target: Target) -> Vec<Range<usize>> {
    HOLDERS.lock().overlapping(target.number, 0..usize::MAX).map(|it| it.0).collect()
}

/// Forgets those that `items` were the last to hold.
pub fn remove_holders(target: Target, items: &[Item]) {
    let Some(mut holders) = HOLDERS.lock_unless_empty() else { return };
    for item in items {
        for start in holders.starts(target.number, item.storage.span()) {
            if target.mapped(start.max(item.storage.begin)).is_none() {
                holders.remove(target.number, start);
            }
        }
    }
}

/// Notes the attachments that will outlast their construct, and settles those of null pointers.
pub fn attach(target: Target, items: &[Item], attachments: &mut Vec<Attachment>) {
    if attachments.is_empty() {
        return;
    }
    let mut holders = HOLDERS.lock();
    let is_listed = coverage(items.iter().map(|item| item.storage.span()));
    attachments.retain_mut(|attachment| {
        let pointer = attachment.pointer;
        let is_needed = attachment.reason != Reason::NoTarget;
        if is_needed
            && holders.at(target.number, pointer).is_none()
            && let Some(global) = registry::global_around(pointer)
        {
            holders.insert(target.number, global, BTreeMap::new());
        }
        let Some((_, attached)) = holders.at(target.number, pointer) else { return is_needed };
        // SAFETY: the pointer is part of a list item's designator or record.
        let value = unsafe { host_bytes(pointer..pointer + attachment.bytes) };
        let is_reached =
            || target.mapped(attachment.target).is_some() || is_listed(attachment.target);
        match (attached.get(&pointer), attachment.reason) {
            (Some(known), _) if **known == *value => return is_needed,
            (None, Reason::NoTarget) => return false,
            (_, Reason::IfPresent) if !is_reached() => return true,
            (_, Reason::NoTarget) => attachment.target = target.fixed_point(),
            _ => {}
        }
        attached.insert(pointer, value.into());
        true
    });
}

/// Drops the attachments that no clause asks for, of the pointers that the host has changed since they
/// were attached to data that is still present.
pub fn leave_to_device(target: Target, attachments: &mut Vec<Attachment>) {
    let Some(mut holders) = HOLDERS.lock_unless_empty() else { return };
    attachments.retain(|&Attachment { pointer, target: now, reason, .. }| {
        let known = holders.at(target.number, pointer).and_then(|it| it.1.get(&pointer));
        let before = known.and_then(|it| it.first_chunk()).map(|&it| usize::from_ne_bytes(it));
        matches!(reason, Reason::Listed(_))
            || before.is_none_or(|before| before == now || target.mapped(before).is_none())
    });
}

/// The attached pointers in `items` that the host has changed, to be attached again.
pub fn changed<'a>(target: Target, items: impl Iterator<Item = &'a Item>) -> Vec<Attachment> {
    let mut found = Vec::new();
    let Some(mut holders) = HOLDERS.lock_unless_empty() else { return found };
    for span in items.flat_map(|item| item.storage.runs()) {
        for (_, attached) in holders.overlapping(target.number, span.clone()) {
            for (&pointer, known) in attached.range(span.clone()) {
                // SAFETY: it lies in a list item.
                let value = unsafe { host_bytes(pointer..pointer + known.len()) };
                let Some(&address) = value.first_chunk().filter(|_| **known != *value) else {
                    continue;
                };
                let (target, bytes) = (usize::from_ne_bytes(address), known.len());
                let reason = if target == 0 { Reason::NoTarget } else { Reason::IfPresent };
                found.push(Attachment { pointer, bytes, target, reason });
            }
        }
    }
    found
}

/// Spares a launch that is alone the work that such an engine does for each pointer of a `from` item,
/// where that item stays on the device anyway.
#[inline(always)]
pub fn spare_resident(target: Target, items: &mut [Item]) {
    let engine = &target.devices.engine;
    if engine.restores_old_pointers()
        && !engine.company(target.number).is_some_and(Company::is_shared)
        && let Some(mut holders) = HOLDERS.lock_unless_empty()
    {
        for item in
            items.iter_mut().filter(|it| it.flags & (flag::FROM | flag::ALWAYS) == flag::FROM)
        {
            let begin = item.storage.begin;
            if holders.at(target.number, begin).is_some() && target.mapped(begin).is_some() {
                item.flags &= !flag::FROM;
            }
        }
    }
}

/// The host's pointers, from before a copy back.
#[derive(Default)]
pub struct Saved {
    places: Vec<Range<usize>>,
    bytes: Vec<u8>,
}

impl Saved {
    /// Saves `descriptors`, and the attached pointers that share an allocation with a `from` item.
    pub fn take(&mut self, target: Target, items: &[Item], descriptors: &[Range<usize>]) {
        self.places.clear();
        self.places.extend_from_slice(descriptors);
        if target.devices.engine.restores_old_pointers()
            && let Some(mut holders) = HOLDERS.lock_unless_empty()
        {
            let mut touched = Vec::new();
            for item in items.iter().filter(|item| item.flags & flag::FROM != 0) {
                let around = holders.overlapping(target.number, item.storage.span());
                touched.extend(around.filter(|it| !it.1.is_empty()).map(|it| it.0.start));
            }
            touched.sort_unstable();
            touched.dedup();
            for start in touched {
                let Some((_, attached)) = holders.at(target.number, start) else { continue };
                // A launch on another thread may have been the last to hold it.
                if attached.keys().next().is_some_and(|&first| target.mapped(first).is_none()) {
                    holders.remove(target.number, start);
                } else {
                    self.places.extend(attached.iter().map(|(&at, value)| at..at + value.len()));
                }
            }
        }
        self.bytes.clear();
        for place in &self.places {
            // SAFETY: it is part of mapped storage, which the program keeps alive.
            self.bytes.extend_from_slice(unsafe { host_bytes(place.clone()) });
        }
    }

    pub fn restore(&self, target: Target) {
        if self.places.is_empty() {
            return;
        }
        target.receive();
        let mut rest = &self.bytes[..];
        for place in &self.places {
            let value;
            (value, rest) = rest.split_at(place.len());
            // SAFETY: as in `take`. What has just been changed can be written.
            unsafe {
                if host_bytes(place.clone()) != value {
                    std::ptr::copy_nonoverlapping(value.as_ptr(), place.start as _, value.len());
                }
            }
        }
    }
}
