//! Device copies of arrays that outlast their mappings, while the host [`claims`] to leave them alone.
//!
//! A copy stands for the host's storage, and is never in the table. It always has the value that the
//! host's storage would have without it. So a new mapping may take its first value from there, and
//! an old one may leave its last there. A launch maps the copy itself if that comes to the same.

use std::collections::BTreeMap;
use std::ops::Range;

use super::boxes::Run;
use super::table::{Home, Mapping};
use super::{Device, Direct};
use crate::data::entries::{Entry, map_type};
use crate::engine::cuda::Driver;
use crate::engine::target::Target;
use crate::host::claims::{self, Access};
use crate::observer::{self, Role};
use crate::spans::{holds, meet};
use crate::trace;

/// An array that is only sent, and that its mapping may change, gets a second block if it takes no
/// more than this part of the device's memory.
const DOUBLED_PART: usize = 16;

/// By their ends on the host. None overlap.
#[derive(Default)]
pub struct Copies(BTreeMap<usize, Cached>);

struct Cached {
    span: Range<usize>,
    base: usize,
    block: usize,
    /// Only the thread that has claimed it uses it.
    thread: libc::pthread_t,
    /// The parts in which the host's storage is out of date. They do not touch.
    owed: Vec<Range<usize>>,
    /// How many mappings lie in it.
    loans: usize,
    /// It goes when those do, and nothing else may use it.
    is_given_up: bool,
}

/// Where a new mapping is, and whether it has its first value.
pub struct Place {
    pub device: usize,
    pub home: Home,
    pub is_filled: bool,
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}

impl Cached {
    fn translate(&self, address: usize) -> usize {
        self.block.wrapping_add(address.wrapping_sub(self.span.start))
    }

    fn is_own(&self) -> bool {
        self.thread == this_thread() && !self.is_given_up
    }

    fn owe(&mut self, mut span: Range<usize>) {
        observer::owe(span.clone());
        let (start, end) = (span.start, span.end);
        for other in self.owed.extract_if(.., |it| it.start <= end && start <= it.end) {
            span = span.start.min(other.start)..span.end.max(other.end);
        }
        self.owed.push(span);
    }
}

impl Copies {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn meeting(&self, span: &Range<usize>) -> impl Iterator<Item = &Cached> {
        let after = self.0.range(span.start.saturating_add(1)..).map(|it| it.1);
        after.take_while(|copy| meet(&copy.span, span))
    }

    fn keys(&self, span: &Range<usize>) -> Vec<usize> {
        self.meeting(span).map(|copy| copy.span.end).collect()
    }

    fn holding(&mut self, span: &Range<usize>) -> Option<&mut Cached> {
        let (_, next) = self.0.range_mut(span.end..).next()?;
        holds(&next.span, span).then_some(next)
    }

    fn add(&mut self, entry: &Entry, block: usize) -> &mut Cached {
        let (span, base, thread) = (entry.span.clone(), entry.base, this_thread());
        trace::mapping("cache", entry.name, &span, block);
        let copy =
            Cached { span, base, block, thread, owed: Vec::new(), loans: 0, is_given_up: false };
        self.0.entry(entry.span.end).or_insert(copy)
    }
}

/// Only an entry that shares its storage with no other both counts a reference and copies.
fn is_claimed(entry: &Entry) -> bool {
    entry.has(map_type::TO | map_type::FROM)
        && !(entry.is_member() || entry.has(map_type::RESULT | map_type::ZERO))
        && claims::of(entry.base, &entry.span).is_some()
}

impl Device {
    #[inline(always)]
    pub(super) fn may_cache(&self) -> bool {
        !self.copies.is_empty() || claims::exist()
    }

    /// A block of the pool. The copies give way to it, from the largest.
    pub(super) fn take(&mut self, target: Target, bytes: usize) -> Option<usize> {
        loop {
            if let Some(block) = self.pool.take(target, bytes, &mut self.streams.lanes) {
                return Some(block);
            }
            let idle = self.copies.0.values().filter(|copy| copy.loans == 0);
            self.evict(target, idle.max_by_key(|copy| copy.span.len())?.span.end);
            self.catch_up(target);
        }
    }

    /// Gives the driver back all that no mapping uses, and says whether there was any.
    pub(super) fn trim(&mut self, target: Target) -> bool {
        let count = self.copies.0.len();
        self.evict_if(target, |copy| copy.loans == 0);
        self.catch_up(target);
        self.pool.shrink(target, 0) || self.copies.0.len() < count
    }

    /// The storage for a new mapping, unless the cache has no part in it.
    #[inline(never)]
    pub(super) fn place(&mut self, target: Target, entry: &Entry) -> Option<Place> {
        let is_brief = entry.has(map_type::PARAMETER | map_type::BRIEF);
        let place = match () {
            () if !(is_claimed(entry) && claims::settle_on(target.number)) => None,
            () if is_brief && entry.has(map_type::FROM | map_type::UNWRITTEN) => {
                self.lend(target, entry)
            }
            () if entry.has(map_type::TO) => self.duplicate(target, entry),
            () => None,
        };
        if place.is_none() && entry.has(map_type::TO) {
            self.write_back(target, &entry.span);
        }
        place
    }

    /// The launch leaves in the copy what it would leave on the host.
    fn lend(&mut self, target: Target, entry: &Entry) -> Option<Place> {
        let is_filled = self.copies.holding(&entry.span).is_some_and(|copy| copy.is_own());
        if !is_filled {
            self.make_way(target, &entry.span).then_some(())?;
            let block = self.take(target, entry.span.len())?;
            self.copies.add(entry, block);
        }
        let copy = self.copies.holding(&entry.span)?;
        copy.loans += 1;
        Some(Place { device: copy.translate(entry.span.start), home: Home::Cache, is_filled })
    }

    /// The mapping may come to differ from the host, and so has a block of its own.
    fn duplicate(&mut self, target: Target, entry: &Entry) -> Option<Place> {
        let (host, bytes) = (entry.span.start, entry.span.len());
        let has_copy = |this: &mut Self| {
            this.copies.holding(&entry.span).filter(|it| it.is_own()).map(|it| it.translate(host))
        };
        // One that is copied back will leave its own block as a copy.
        let wants_copy = !entry.has(map_type::FROM)
            && bytes <= target.gpu().memory_bytes / DOUBLED_PART
            && self.copies.meeting(&entry.span).next().is_none();
        (wants_copy || has_copy(self).is_some()).then_some(())?;
        let device = self.take(target, bytes)?;
        let mut place = Place { device, home: Home::Pool(device), is_filled: true };
        let mut spare = || {
            observer::serving(Role::Runtime, || {
                self.pool.take(target, bytes, &mut self.streams.lanes)
            })
        };
        if let Some(block) = wants_copy.then(&mut spare).flatten() {
            self.streams.await_arrival(target, &entry.span);
            trace::mapping("send", entry.name, &entry.span, device);
            self.streams.send(target, &mut vec![Run { owner: host, device, host, bytes }]);
            self.copy_within(target, block, device, bytes);
            self.copies.add(entry, block);
        } else if let Some(copy) = has_copy(self) {
            self.copy_within(target, device, copy, bytes);
        } else {
            place.is_filled = false;
        }
        Some(place)
    }

    fn copy_within(&mut self, target: Target, to: usize, from: usize, bytes: usize) {
        // SAFETY: the driver checks both addresses.
        let copy = |driver: &Driver, stream| unsafe { (driver.copy)(to, from, bytes, stream) };
        self.streams.queue(target, copy);
    }

    /// Comes before the last copy back from a mapping, and says whether the cache has taken that on.
    #[inline(never)]
    pub(super) fn absorb(&mut self, target: Target, entry: &Entry) -> bool {
        let is_last = |mapping: &&mut Mapping| mapping.is_unused() && is_claimed(entry);
        let Some(mapping) = self.table.find(&entry.span).filter(is_last) else { return false };
        let is_whole = mapping.span == entry.span && mapping.attached.is_empty();
        match (mapping.home, mapping.device) {
            (Home::Cache, _) if is_whole => {}
            (Home::Pool(block), device) if is_whole && block == device => {
                let replaced = |copy: &Cached| copy.is_own() && holds(&entry.span, &copy.span);
                self.copies.0.values_mut().filter(|it| replaced(it)).for_each(|it| it.owed.clear());
                if !(claims::settle_on(target.number) && self.make_way(target, &entry.span)) {
                    return false;
                }
                self.copies.add(entry, block).loans += 1;
                self.table.find(&entry.span).into_iter().for_each(|it| it.home = Home::Cache);
            }
            _ => return false,
        }
        let may_owe = |copy: &&mut Cached| {
            copy.is_own() && claims::of(copy.base, &copy.span) == Some(Access::Untouched)
        };
        let copy = self.copies.holding(&entry.span).filter(may_owe);
        copy.map(|copy| copy.owe(entry.span.clone())).is_some()
    }

    /// A mapping that lay in a copy is gone.
    pub(super) fn end_loan(&mut self, target: Target, mapping: &Mapping) {
        let Some(copy) = self.copies.holding(&mapping.span) else { return };
        copy.loans -= 1;
        // With a pointer attached, it no longer has the host's value. Nothing is owed then, since
        // the host has read that pointer.
        if copy.is_given_up || !mapping.attached.is_empty() {
            let key = copy.span.end;
            self.evict(target, key);
        }
    }

    /// Comes before the batch is sent from the host.
    #[inline(never)]
    pub(super) fn before_sending(&mut self, target: Target) {
        for index in 0..self.batch.runs.len() {
            self.write_back(target, &self.batch.runs[index].on_host());
        }
    }

    /// Comes before it is fetched, which outdates any copy but the one that it comes from.
    #[inline(never)]
    pub(super) fn before_fetching(&mut self, target: Target) {
        for index in 0..self.batch.runs.len() {
            let run = self.batch.runs[index];
            let is_source = |copy: &Cached| copy.translate(run.host) == run.device;
            if !self.copies.meeting(&run.on_host()).all(is_source) {
                self.make_way(target, &run.on_host());
            }
        }
    }

    /// Evicts the copies that have a byte of this storage, and says whether they are all gone.
    fn make_way(&mut self, target: Target, span: &Range<usize>) -> bool {
        self.copies.keys(span).into_iter().for_each(|key| self.evict(target, key));
        self.copies.meeting(span).next().is_none()
    }

    fn evict_if(&mut self, target: Target, test: impl Fn(&Cached) -> bool) {
        let keys = self.copies.0.iter().filter(|it| test(it.1)).map(|it| *it.0);
        Vec::from_iter(keys).into_iter().for_each(|key| self.evict(target, key));
    }

    fn evict(&mut self, target: Target, key: usize) {
        self.pay(target, key);
        let Some(copy) = self.copies.0.get_mut(&key) else { return };
        copy.is_given_up = true;
        if copy.loans == 0 {
            let block = copy.block;
            trace::mapping("evict", None, &copy.span, block);
            self.copies.0.remove(&key);
            self.release(target, block);
        }
    }

    fn write_back(&mut self, target: Target, span: &Range<usize>) {
        self.copies.keys(span).into_iter().for_each(|key| self.pay(target, key));
    }

    /// Returns when the host's storage has the copy's value.
    fn pay(&mut self, target: Target, key: usize) {
        let Some(copy) = self.copies.0.get_mut(&key) else { return };
        for span in std::mem::take(&mut copy.owed) {
            let (host, device, bytes) = (span.start, copy.translate(span.start), span.len());
            trace::mapping("fetch", None, &span, device);
            self.streams.await_arrival(target, &span);
            observer::repaying(host, || {
                self.streams.fetch(
                    target,
                    &mut vec![Run { owner: host, device, host, bytes }],
                    false,
                );
                self.streams.wait(target);
            });
        }
    }
}

impl crate::engine::Cache for Direct {
    fn review(&self, target: Target, span: &Range<usize>, unwanted: Option<&Range<usize>>) {
        let mut device = self.device(target);
        let is_concerned = |copy: &&Cached| {
            (meet(&copy.span, span) || meet(&(copy.base..copy.base), span)) && copy.is_own()
        };
        let concerned = device.copies.0.values().filter(is_concerned);
        for (base, span) in Vec::from_iter(concerned.map(|it| (it.base, it.span.clone()))) {
            match claims::of(base, &span) {
                Some(Access::Untouched) => {}
                Some(Access::OnlyRead) => device.pay(target, span.end),
                None => {
                    if unwanted.is_some_and(|it| claims::covers(it, base, &span)) {
                        device.copies.holding(&span).into_iter().for_each(|it| it.owed.clear());
                    }
                    device.evict(target, span.end);
                }
            }
        }
    }

    fn write_back(&self, target: Target, span: &Range<usize>) {
        self.device(target).write_back(target, span);
    }

    fn vacate(&self, target: Target) {
        self.device(target).evict_if(target, Cached::is_own);
    }
}
