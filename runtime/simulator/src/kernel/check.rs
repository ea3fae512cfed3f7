//! The checks that kernels make in line, and what they ask the simulator when one fails.
//!
//! A check passes for the addresses that the simulator has granted it, which it takes back when the
//! launch ends. A profile and race mode grant none that they need to see.

use std::ops::Range;

use super::access::Cached;
use super::{Launch, counting, with};
use crate::memory::Kind;
use crate::race::Action;

/// `rex_sim_checks.h` gives each access one, full of zeros, and reads its first two fields.
#[repr(C, align(64))]
pub struct Check {
    first: usize,
    count: usize,
    /// The region that it touched last.
    region: Cached,
    /// Its place in the profile's order of the code, once it is listed.
    position: u32,
    is_listed: bool,
}

const _: () = assert!(size_of::<Check>() == 64);

impl Check {
    fn grant(&mut self, range: &Range<usize>, size: usize) {
        let alignment = alignment(size);
        self.first = range.start.next_multiple_of(alignment);
        self.count = (range.end - size - self.first) / alignment + 1;
    }
}

/// g++ reports a 16-byte access for types that are aligned to 8.
pub const fn alignment(size: usize) -> usize {
    if size < 8 { size } else { 8 }
}

/// The checks that hold something of this launch.
#[derive(Default)]
pub struct Grants {
    listed: Vec<*mut Check>,
    /// Those among them that hold a block of the heap, or once did.
    on_heap: Vec<*mut Check>,
    /// Threads have run on several stacks, so no check can be granted one.
    has_many_stacks: bool,
}

fn revoke(checks: &mut Vec<*mut Check>, unlist: bool) {
    for check in checks.drain(..) {
        // SAFETY: it lies in a library, which stays loaded, and no hook is using it.
        let check = unsafe { &mut *check };
        (check.count, check.region) = (0, Cached::NOTHING);
        check.is_listed &= !unlist;
    }
}

impl Grants {
    pub fn revoke_all(&mut self) {
        self.on_heap.clear();
        revoke(&mut self.listed, true);
    }

    pub fn revoke_heap(&mut self) {
        revoke(&mut self.on_heap, false);
    }

    /// Another thread is about to run, while the current one keeps its stack.
    #[inline]
    pub fn leave_stack(&mut self) {
        if !std::mem::replace(&mut self.has_many_stacks, true) {
            self.revoke_all();
        }
    }
}

impl Launch<'_> {
    fn list(&mut self, check: &mut Check) {
        if !std::mem::replace(&mut check.is_listed, true) {
            self.grants.listed.push(check);
            check.position = self.position_of_site();
        }
    }

    #[inline(never)]
    fn refill(&mut self, check: &mut Check, address: usize, size: usize, action: Action) {
        if action == Action::ReadOnly {
            self.check_global(address);
        }
        self.check_alignment(address, size, alignment(size), action);
        self.list(check);
        if self.holds_privately(address, size) {
            if self.counts_stack() {
                self.count_private(check.position, address, size, action);
            } else if !self.grants.has_many_stacks {
                check.grant(&self.stack, size);
            }
            return;
        }
        let region = self.find(address, size, action);
        if region.kind == Kind::Heap && check.region.kind != Kind::Heap {
            self.grants.on_heap.push(check);
        }
        check.region = region;
        if !self.is_watched || matches!(region.kind, Kind::Constant) {
            check.grant(&region.range(), size);
        }
        self.watch(check, address, size, action);
    }

    #[inline(always)]
    fn watch(&mut self, check: &Check, address: usize, size: usize, action: Action) {
        if action.writes() {
            self.idle = 0;
        }
        if self.recorder.is_some() {
            self.count_in(check.region.kind, check.position, address, size, action);
        }
        if self.order.is_some() {
            self.check_race(&check.region, address, size, action);
        }
    }
}

#[inline(always)]
fn ask(address: usize, size: usize, action: Action, check: *mut Check) {
    counting::make_room();
    // SAFETY: the stub passes its own check, and no other thread runs until this returns.
    let check = unsafe { &mut *check };
    with(|launch| {
        let is_aligned = address.is_multiple_of(alignment(size));
        if is_aligned && check.region.holds(address, size) && launch.is_watched {
            launch.watch(check, address, size, action);
        } else if !(is_aligned && action != Action::ReadOnly && launch.skips(address, size)) {
            launch.refill(check, address, size, action);
        }
    });
}

impl Launch<'_> {
    /// Whether this is a private access that is neither counted nor to be granted.
    #[inline(always)]
    fn skips(&self, address: usize, size: usize) -> bool {
        self.grants.has_many_stacks && self.holds_privately(address, size) && !self.counts_stack()
    }
}

pub extern "C" fn read<const SIZE: usize>(address: usize, check: *mut Check) {
    ask(address, SIZE, Action::Read, check);
}

pub extern "C" fn write<const SIZE: usize>(address: usize, check: *mut Check) {
    ask(address, SIZE, Action::Write, check);
}

pub extern "C" fn read_only<const SIZE: usize>(address: usize, check: *mut Check) {
    ask(address, SIZE, Action::ReadOnly, check);
}
