//! The rules for mapping, unmapping and updating a list of entries.

use std::ffi::CStr;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::boxes::Run;
use super::cache::Place;
use super::pinned::{MOST_STAGED_BYTES, RESULT_BYTES};
use super::table::{Count, Home, Mapping};
use super::{Device, slabs};
use crate::data::entries::{Entries, Entry, map_type};
use crate::data::storage::host_bytes;
use crate::engine::pool::Order;
use crate::engine::target::Target;
use crate::host::claims;
use crate::observer::{self, Role};
use crate::program::registry;
use crate::report::stop;
use crate::trace;

/// No member of a structure needs more.
const MOST_ALIGNMENT: usize = 16;

/// The copies of one operation. They are collected first, so that many can go as one.
#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Run>,
    /// The attached pointers that go to the device, or that the host keeps as they are.
    pointers: Vec<Range<usize>>,
    /// Those of the runs that may hold pointers.
    holders: Vec<Range<usize>>,
    /// The ends of the mappings that have lost their last reference.
    unused: Vec<usize>,
    /// By their starts and ends on the host, the pieces of slabs that await new mappings.
    pub pieces: FxHashMap<(usize, usize), usize>,
}

/// Marks the owner of a run as a slab. No address of the host's has it.
const IN_SLAB: usize = 1 << (usize::BITS - 1);

impl Mapping {
    /// The owner of a run that may be copied with those of its neighbours.
    fn widest_owner(&self) -> usize {
        self.slab.map_or(self.span.start, |slab| slab | IN_SLAB)
    }
}

impl Batch {
    fn add(&mut self, mapping: &Mapping, span: &Range<usize>, entry: &Entry, verb: &str) {
        let span = mapping.clip(span);
        if span.is_empty() {
            return;
        }
        self.pointers.extend(mapping.attached_in(&span).map(|(at, value)| at..at + value.len()));
        self.holders.extend(entry.has(map_type::POINTERS).then(|| span.clone()));
        let owner = if span == mapping.span { mapping.widest_owner() } else { mapping.span.start };
        let device = mapping.translate(span.start);
        self.runs.push(Run { owner, device, host: span.start, bytes: span.len() });
        trace::mapping(verb, entry.name.or(mapping.name), &span, device);
    }

    /// Drops the runs that are nothing but attached pointers, and puts the rest in order.
    fn arrange(&mut self) {
        self.pointers.sort_unstable_by_key(|pointer| pointer.start);
        self.pointers.dedup();
        let pointers = &self.pointers;
        self.runs.retain(|run| {
            let own = &pointers[pointers.partition_point(|it| it.start < run.host)..];
            let mut ends = own.iter().scan(run.host, |at, next| {
                (next.start == std::mem::replace(at, next.end)).then_some(next.end)
            });
            !ends.any(|end| end >= run.on_host().end)
        });
        sort_pieces(&mut self.runs);
    }
}

fn sort_pieces(runs: &mut [Run]) {
    runs.sort_by_key(|run| (run.owner & IN_SLAB != 0).then_some(run.device));
}

fn count(entry: &Entry) -> usize {
    (if entry.has(map_type::HOLD) { Count::Structured } else { Count::Dynamic }) as usize
}

fn variable(name: Option<&CStr>, otherwise: &str) -> String {
    name.map_or_else(|| otherwise.into(), |name| format!("`{}`", trace::variable(name)))
}

impl Device {
    /// Maps the entries, and adds the device's address for each of their parameters to `values`.
    pub fn map(&mut self, target: Target, entries: &Entries, values: &mut Vec<u64>) {
        self.operations += 1;
        if entries.len() >= slabs::FEWEST_PIECES {
            self.cut_slabs(target, entries);
        }
        for (index, entry) in entries.iter().enumerate() {
            let value = match entry.has(map_type::LITERAL | map_type::PRIVATE | map_type::ATTACH) {
                true => entry.base,
                false => self.map_entry(target, &entry, || entries.has_members(index)),
            };
            if entry.has(map_type::PARAMETER) {
                values.push(value as u64);
            }
        }
        if !self.batch.pieces.is_empty() {
            self.release_pieces(target);
        }
        for entry in entries.iter().filter(|entry| entry.has(map_type::ATTACH)) {
            self.attach(&entry);
        }
        self.send(target);
    }

    /// Gives the device's address for the entry's base.
    #[inline(always)]
    fn map_entry(
        &mut self,
        target: Target,
        entry: &Entry,
        has_members: impl Fn() -> bool,
    ) -> usize {
        let mut is_filled = false;
        let mapping = match self.table.find(&entry.span) {
            Some(mapping) if mapping.holds(&entry.span) || entry.has(map_type::IMPLICIT) => mapping,
            Some(mapping) => refuse_extension(target, entry, mapping),
            None if entry.span.is_empty() || entry.is_member() => return entry.base,
            None if registry::shares_memory() && !entry.has(map_type::CLOSE) => return entry.base,
            None => {
                let cached = self.may_cache().then(|| self.place(target, entry)).flatten();
                let place = cached.unwrap_or_else(|| self.allocate(target, entry, has_members()));
                is_filled = place.is_filled;
                if entry.has(map_type::ZERO) {
                    self.streams.zero(target, place.device, entry.span.len());
                }
                let mapping = self.create(entry, place);
                self.table.insert(mapping)
            }
        };
        if !entry.is_member() {
            mapping.counts[count(entry)] += 1;
            trace::references(mapping.name, mapping.counts);
        }
        let is_new = mapping.made_in == self.operations;
        if entry.has(map_type::TO) && (is_new || entry.has(map_type::ALWAYS)) && !is_filled {
            if is_new && mapping.home == Home::Result {
                let (span, to) = (mapping.clip(&entry.span), mapping.translate(entry.span.start));
                self.streams.await_arrival(target, &span);
                // SAFETY: the program vouches for its variable, and no work uses the new place.
                unsafe {
                    std::ptr::copy_nonoverlapping(span.start as *const u8, to as _, span.len())
                };
            } else {
                self.batch.add(mapping, &entry.span, entry, "send");
            }
        }
        mapping.translate(entry.base)
    }

    #[inline(never)]
    fn allocate(&mut self, target: Target, entry: &Entry, has_members: bool) -> Place {
        if !(self.batch.pieces.is_empty() || has_members)
            && let Some(device) = self.batch.pieces.remove(&(entry.span.start, entry.span.end))
        {
            return Place { device, home: Home::Pool(device), is_filled: false };
        }
        // Part of a structure needs the alignment that it has in the whole.
        let alignment = 1 << (entry.base | MOST_ALIGNMENT).trailing_zeros();
        let padding = if has_members { entry.span.start % alignment } else { 0 };
        let bytes = padding + entry.span.len();
        let is_result =
            entry.has(map_type::RESULT) && !entry.has(map_type::ZERO) && bytes <= RESULT_BYTES;
        let (start, home) =
            match is_result.then(|| self.streams.pinned.free_results.pop()).flatten() {
                Some(place) => (place, Home::Result),
                None => match self.take(target, bytes) {
                    Some(block) => (block, Home::Pool(block)),
                    None => self.refuse_size(target, entry),
                },
            };
        Place { device: start + padding, home, is_filled: false }
    }

    #[inline(never)]
    fn create(&self, entry: &Entry, Place { device, home, .. }: Place) -> Mapping {
        let mapping = Mapping::new(entry.span.clone(), device, home);
        trace::mapping("create", entry.name, &mapping.span, mapping.device);
        let slab = (home == Home::Pool(device)).then(|| self.pool.slab(device)).flatten();
        let (made_in, async_work) = (self.operations, self.streams.lanes.async_work());
        Mapping { base: entry.base, slab, made_in, async_work, name: entry.name, ..mapping }
    }

    #[cold]
    fn refuse_size(&self, target: Target, entry: &Entry) -> ! {
        let (site, device, bytes) = (target.site, target.number, entry.span.len());
        let mapped: usize = self.table.iter().map(|mapping| mapping.span.len()).sum();
        let (name, total) = (variable(entry.name, "a list item"), target.gpu().memory_bytes);
        stop(format_args!(
            "{site}: device {device} is out of memory: {name} needs {bytes} bytes, \
             and {mapped} of its {total} are mapped already"
        ))
    }

    /// Makes the device's copy of a pointer lead to that of its target, if both are present.
    fn attach(&mut self, entry: &Entry) {
        let (pointer, pointee) = (entry.pointer(), entry.span.start);
        let Some(shift) = self.table.find(&(pointee..pointee)).map(|it| it.translate(0)) else {
            return;
        };
        let Some(holder) = self.table.find(&pointer).filter(|it| it.holds(&pointer)) else {
            return;
        };
        if let Some(address) = holder.attach(&pointer, shift) {
            trace::attachment(holder.name, pointer.start, address);
            holder.attachments.remove(&pointer.start);
            self.batch.pointers.push(pointer.clone());
        }
        if entry.has(map_type::COUNTED) {
            *holder.attachments.entry(pointer.start).or_default() += 1;
        }
    }

    /// Gives the device's pointers the host's values, unless they are about to go with their holders.
    #[inline(never)]
    fn detach(&mut self, target: Target, entries: &Entries) {
        let mut runs = Vec::new();
        for entry in entries.iter().filter(|entry| entry.has(map_type::COUNTED)) {
            let pointer = entry.pointer();
            if let Some(holder) = self.table.find(&pointer).filter(|it| it.holds(&pointer))
                && holder.count_detachment(pointer.start, entry.has(map_type::DELETE))
                && !holder.is_unused()
                && holder.detach(&pointer)
            {
                let (host, device) = (pointer.start, holder.translate(pointer.start));
                trace::mapping("detach in", holder.name, &pointer, device);
                runs.push(Run { owner: holder.span.start, device, host, bytes: pointer.len() });
            }
        }
        let lanes = &mut self.streams.lanes;
        if !runs.is_empty() && !lanes.is_async() {
            // Kernels in the program's queues may still follow them.
            lanes.fence_all();
        }
        observer::serving(Role::Pointer, || self.streams.send_own(target, &mut runs));
    }

    /// Sends the batch's runs, and then its pointers, which those may have overwritten.
    #[inline(always)]
    fn send(&mut self, target: Target) {
        if !self.batch.runs.is_empty() || !self.batch.pointers.is_empty() {
            self.send_batch(target);
        }
    }

    fn send_batch(&mut self, target: Target) {
        if !self.copies.is_empty() {
            self.before_sending(target);
        }
        self.batch.arrange();
        let Batch { runs, pointers, .. } = &mut self.batch;
        let hull =
            runs.iter().map(Run::on_host).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        match hull {
            Some(hull) if runs.len() > 16 => _ = self.streams.await_arrival(target, &hull),
            _ => runs.iter().for_each(|run| _ = self.streams.await_arrival(target, &run.on_host())),
        }
        self.streams.send(target, runs);
        for pointer in pointers.drain(..) {
            let Some(holder) = self.table.at(pointer.start) else { continue };
            let Some(value) = holder.attached.get(&pointer.start) else { continue };
            let (owner, device) = (holder.widest_owner(), holder.translate(pointer.start));
            runs.push(Run { owner, device, host: value.as_ptr() as usize, bytes: value.len() });
        }
        sort_pieces(runs);
        // The program may not know that a launch has attached them.
        let is_for_all = !runs.is_empty() && self.table.is_in_launch();
        self.streams.send_own(target, runs);
        is_for_all.then(|| self.streams.lanes.publish());
        while let Some(span) = self.batch.holders.pop() {
            // SAFETY: it has just been sent from there.
            self.expose_stored(target, unsafe { host_bytes(span) });
        }
    }

    /// Starts to copy the batch's runs back. The host's attached pointers keep their values.
    #[inline(always)]
    fn fetch(&mut self, target: Target) {
        if self.batch.runs.is_empty() {
            return;
        }
        self.batch.arrange();
        let is_plain = self.batch.holders.is_empty() && self.batch.pointers.is_empty();
        self.batch.holders.clear();
        let Batch { runs, pointers, .. } = &mut self.batch;
        // An earlier copy back may be passing over them, and must not land after this one.
        pointers.iter().for_each(|pointer| _ = self.streams.await_arrival(target, pointer));
        let is_long = |run: &Run| run.bytes > MOST_STAGED_BYTES;
        for run in runs.iter().filter(|run| is_long(run)) {
            self.streams.await_arrival(target, &run.on_host());
        }
        // SAFETY: they lie in mapped storage, which the program keeps alive.
        let value = |pointer: Range<usize>| (pointer.start, unsafe { host_bytes(pointer) }.into());
        let values = Vec::from_iter(pointers.drain(..).map(value));
        // A long copy may land at any time, and the host must never see the device's pointers.
        let must_wait = !values.is_empty() && runs.iter().any(is_long);
        self.streams.fetch(target, runs, is_plain);
        values.into_iter().for_each(|(pointer, value)| self.streams.restore(pointer, value));
        if must_wait {
            self.streams.wait(target);
        }
    }

    pub fn unmap(&mut self, target: Target, entries: &Entries) {
        let is_mapped =
            |it: &Entry| !it.has(map_type::LITERAL | map_type::PRIVATE | map_type::ATTACH);
        let mut copies_always = false;
        for entry in entries.iter().filter(is_mapped) {
            copies_always |= entry.has(map_type::ALWAYS);
            let Some(mapping) = self.table.present(&entry).filter(|_| !entry.is_member()) else {
                continue;
            };
            let references = &mut mapping.counts[count(&entry)];
            *references =
                if entry.has(map_type::DELETE) { 0 } else { references.saturating_sub(1) };
            trace::references(mapping.name, mapping.counts);
            self.batch.unused.extend(mapping.is_unused().then_some(mapping.span.end));
        }
        if entries.types.iter().any(|bits| bits & map_type::COUNTED != 0) {
            self.detach(target, entries);
        }
        if copies_always || !self.batch.unused.is_empty() {
            self.copy_back_and_remove(target, entries);
        }
    }

    #[inline(never)]
    fn copy_back_and_remove(&mut self, target: Target, entries: &Entries) {
        for entry in entries.iter().filter(|entry| entry.has(map_type::FROM)) {
            if !(claims::exist() && self.absorb(target, &entry))
                && let Some(mapping) = self.table.present(&entry)
                && (mapping.is_unused() || entry.has(map_type::ALWAYS))
            {
                self.batch.add(mapping, &entry.span, &entry, "fetch");
            }
        }
        if !self.copies.is_empty() {
            self.before_fetching(target);
        }
        let mut removed = Vec::new();
        removed.extend(self.batch.unused.drain(..).filter_map(|end| self.table.remove(end)));
        for mapping in removed.iter().filter(|mapping| mapping.home == Home::Result) {
            let own = self.batch.runs.extract_if(.., |run| run.owner == mapping.span.start);
            self.streams.give_result(mapping.device & !(RESULT_BYTES - 1), own);
        }
        // Programs end the lifetime of data without waiting for the queues that use it.
        let lanes = &mut self.streams.lanes;
        let is_shared =
            !lanes.is_async() && removed.iter().any(|it| it.async_work != lanes.async_work());
        if is_shared && !self.batch.runs.is_empty() && lanes.fence_all() {
            observer::excuse(self.batch.runs.iter().map(|run| [run.device, run.bytes]));
        }
        self.fetch(target);
        for mapping in removed {
            trace::mapping("remove", mapping.name, &mapping.span, mapping.device);
            match mapping.home {
                Home::Pool(block) => {
                    _ = self.release_after(target, block, self.streams.lanes.users(is_shared))
                }
                Home::Cache => self.end_loan(target, &mapping),
                _ => {}
            }
        }
    }

    pub fn update(&mut self, target: Target, entries: &Entries) {
        self.collect(entries, map_type::TO, "send");
        self.send(target);
        self.collect(entries, map_type::FROM, "fetch");
        if !self.copies.is_empty() {
            self.before_fetching(target);
        }
        self.fetch(target);
    }

    fn collect(&mut self, entries: &Entries, direction: i64, verb: &str) {
        let mut last: Option<&mut Mapping> = None;
        for entry in entries.iter().filter(|it| it.has(direction) && !it.span.is_empty()) {
            // The runs of a section lie in one mapping.
            if last.as_ref().is_none_or(|mapping| !mapping.holds(&entry.span)) {
                last = self.table.find(&entry.span).filter(|it| it.holds(&entry.span));
            }
            if let Some(mapping) = &last {
                self.batch.add(mapping, &entry.span, &entry, verb);
            }
        }
    }
}

impl super::table::Table {
    /// Of an implicit entry, a part will do.
    #[inline(always)]
    fn present(&mut self, entry: &Entry) -> Option<&mut Mapping> {
        self.find(&entry.span).filter(|it| it.holds(&entry.span) || entry.has(map_type::IMPLICIT))
    }
}

#[cold]
fn refuse_extension(target: Target, entry: &Entry, mapping: &Mapping) -> ! {
    let place = |span: &Range<usize>| format!("{} bytes at {:#x}", span.len(), span.start);
    let (new, old) = (variable(entry.name, "a list item"), variable(mapping.name, "a mapping"));
    let hint = if entry.name.is_some() { "" } else { "; REX_TRACE=1 names them" };
    stop(format_args!(
        "{}: {new} of {} is partly present on device {}, in {old} of {}, which cannot be extended{hint}",
        target.site,
        place(&entry.span),
        target.number,
        place(&mapping.span),
    ))
}
