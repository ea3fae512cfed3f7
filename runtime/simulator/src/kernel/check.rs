//! The checks that kernels make in line, and what they ask the simulator when one fails.
//!
//! A check passes for the addresses that the simulator has granted it, which it takes back when the
//! launch ends. A profile and race mode grant none that they need to see. They leave a shortcut
//! instead, which has all that it takes to deal with a usual access.

use std::ops::Range;

use super::access::Cached;
use super::hooks::Site;
use super::{Launch, counting, with};
use crate::memory::Kind;
use crate::profile::trace::{self, Step};
use crate::race::{Action, Cells};

/// `rex_sim_checks.h` gives each access one, full of zeros, and reads its first two fields.
#[repr(C, align(128))]
pub struct Check {
    granted: Span,
    /// The addresses that the shortcut serves.
    watched: Span,
    shortcut: Shortcut,
    /// The region that it touched last.
    region: Cached,
    /// Its place in the profile's order of the code, once it is listed.
    position: u32,
    is_listed: bool,
    is_on_heap: bool,
}

const _: () = assert!(size_of::<Check>() == 128);

#[derive(Clone, Copy)]
#[repr(u8)]
enum Shortcut {
    Trace(Step),
    Race(Cells),
}

/// So many aligned addresses, from the first.
#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    first: usize,
    count: usize,
}

/// g++ reports a 16-byte access for types that are aligned to 8.
pub const fn alignment(size: usize) -> usize {
    if size < 8 { size } else { 8 }
}

impl Span {
    /// The range must hold an aligned access of this size.
    fn of(range: &Range<usize>, size: usize) -> Self {
        let first = range.start.next_multiple_of(alignment(size));
        Self { first, count: (range.end - size - first) / alignment(size) + 1 }
    }

    #[inline(always)]
    fn index(self, address: usize, size: usize) -> Option<usize> {
        let index = address.wrapping_sub(self.first).rotate_right(alignment(size).ilog2());
        (index < self.count).then_some(index)
    }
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
        // SAFETY: it lies in a library, which stays loaded, and nothing else refers to it now.
        let check = unsafe { &mut *check };
        (check.granted.count, check.watched.count, check.region) = (0, 0, Cached::NOTHING);
        (check.is_listed, check.is_on_heap) = (check.is_listed && !unlist, false);
    }
}

impl Grants {
    #[inline(never)]
    pub fn revoke_all(&mut self) {
        self.on_heap.clear();
        revoke(&mut self.listed, true);
    }

    pub fn revoke_heap(&mut self) {
        revoke(&mut self.on_heap, false);
    }

    /// Another thread is about to run, while the current one keeps its stack.
    #[inline(always)]
    pub fn leave_stack(&mut self) {
        if !self.has_many_stacks {
            self.has_many_stacks = true;
            self.revoke_all();
        }
    }
}

impl Launch<'_> {
    /// Checks an access in full, and leaves the check what will serve the next.
    fn refill(&mut self, place: *mut Check, address: usize, size: usize, action: Action) {
        if action == Action::ReadOnly {
            self.check_global(address);
        }
        self.check_alignment(address, size, alignment(size), action);
        if self.holds_privately(address, size) {
            let check = self.list(place);
            if self.counts_stack() {
                trace::push(counting::private_step(check.position, size, action), address);
            } else if !self.grants.has_many_stacks {
                check.granted = Span::of(&self.stack, size);
            }
            return;
        }
        let last = self.list(place).region;
        let region =
            if last.holds(address, size) { last } else { self.find(address, size, action) };
        if action.writes() {
            self.idle = 0;
        }
        if self.order.is_some() {
            // This may revoke the check.
            self.check_race(&region, address, size, action);
        }
        let check = self.list(place);
        if region.kind == Kind::Heap && !std::mem::replace(&mut check.is_on_heap, true) {
            self.grants.on_heap.push(place);
        }
        check.granted.count = 0;
        let step = self
            .recorder
            .as_ref()
            .and_then(|_| counting::step(check.position, size, action, region.kind));
        step.into_iter().for_each(|step| trace::push(step, address));
        let span = Span::of(&region.range(), size);
        let shortcut = match (step, self.order.is_some() && region.has_shadow()) {
            (None, false) => {
                check.granted = span;
                None
            }
            (Some(step), false) => Some(Shortcut::Trace(step)),
            (None, true) if span.first == region.range().start => {
                self.cells(&region, size, action).map(Shortcut::Race)
            }
            (_, true) => None,
        };
        (check.region, check.watched.count) = (region, 0);
        if let Some(shortcut) = shortcut {
            (check.watched, check.shortcut) = (span, shortcut);
        }
    }

    fn list<'a>(&mut self, place: *mut Check) -> &'a mut Check {
        // SAFETY: a stub passes its own check, and callers keep this only until they revoke any.
        let check = unsafe { &mut *place };
        if !check.is_listed {
            self.grants.listed.push(place);
            (check.is_listed, check.position) = (true, self.position_of_site());
        }
        check
    }
}

#[inline(always)]
fn ask(address: usize, size: usize, action: Action, place: *mut Check, site: Site) {
    // SAFETY: the stub passes its own check, which nothing changes while this looks at it.
    let check = unsafe { &*place };
    let is_done = match (check.watched.index(address, size), &check.shortcut) {
        (Some(_), &Shortcut::Trace(step)) if !trace::is_full() => {
            trace::push(step, address);
            true
        }
        (Some(_), Shortcut::Trace(_)) => false,
        (Some(index), Shortcut::Race(cells)) => with(
            #[inline(always)]
            |launch| launch.access_cell(cells, index, action),
        ),
        // A private access that is neither counted nor to be granted.
        (None, _) => with(
            #[inline(always)]
            |launch| {
                action != Action::ReadOnly
                    && launch.grants.has_many_stacks
                    && launch.holds_privately(address, size)
                    && address.is_multiple_of(alignment(size))
                    && !launch.counts_stack()
            },
        ),
    };
    if !is_done {
        ask_in_full(address, place, site, size, action);
    }
}

#[inline(never)]
extern "C" fn ask_in_full(
    address: usize,
    check: *mut Check,
    site: Site,
    size: usize,
    action: Action,
) {
    site.restore();
    counting::make_room();
    with(|launch| launch.refill(check, address, size, action));
}

macro_rules! export {
    ($($action:ident: $($name:ident $size:literal),*;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name(address: usize, check: *mut Check, site: Site) {
            ask(address, $size, Action::$action, check, site);
        }
    )*)*};
}

export! {
    Read: __rex_sim_read1 1, __rex_sim_read2 2, __rex_sim_read4 4, __rex_sim_read8 8,
        __rex_sim_read16 16;
    Write: __rex_sim_write1 1, __rex_sim_write2 2, __rex_sim_write4 4, __rex_sim_write8 8,
        __rex_sim_write16 16;
    ReadOnly: __rex_sim_read_only4 4, __rex_sim_read_only8 8;
}
