//! What the current thread has done since its warp's traces were last merged.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rex_profile::kernel::{Action, Space};

/// Of the events that a warp's lanes are at, those with the least key happen next, and together.
///
/// From the top, its bits hold the depth of calls, inverted so that a callee finishes first; the
/// position in the code; and for an access its space, action and size.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Key(u64);

pub const POSITION_SHIFT: u32 = 16;
const DEPTH_SHIFT: u32 = 48;
/// The low bits of a call. Those of the start of a loop's iteration are zero.
const CALL: u64 = 1 << 15;

pub enum Happening {
    Iteration,
    Call,
    Access { size: usize, action: Action, space: Space },
}

impl Key {
    pub const LAST: Self = Self(u64::MAX);
    /// The depth of a kernel's own code.
    pub const OUTERMOST: u64 = u64::MAX << DEPTH_SHIFT;

    pub fn depth(self) -> usize {
        (!self.0 >> DEPTH_SHIFT) as usize
    }

    pub fn position(self) -> u32 {
        (self.0 >> POSITION_SHIFT) as u32
    }

    pub fn at_any_depth(self) -> Self {
        Self(self.0 | Self::OUTERMOST)
    }

    #[inline(always)]
    pub fn happening(self) -> Happening {
        let [size, rest, ..] = self.0.to_le_bytes().map(usize::from);
        let action = [Action::Read, Action::Write, Action::Atomic, Action::Atomic][rest % 4];
        let space = [Space::Global, Space::Heap, Space::Shared, Space::Stack][rest / 4 % 4];
        match size {
            0 if self.0 & CALL == 0 => Happening::Iteration,
            0 => Happening::Call,
            _ => Happening::Access { size, action, space },
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Event {
    pub key: Key,
    pub address: usize,
}

/// What [`super::probes`] adds up, as a vector of that many words.
pub const MEASURES: usize = 5;

/// The probes know this layout.
#[repr(C)]
pub struct Current {
    /// The address for the next event. There is room for one at the limit, and one after it.
    pub next: AtomicUsize,
    pub limit: AtomicUsize,
    pub depth: AtomicU64,
    pub work: [AtomicU64; MEASURES],
}

pub static CURRENT: Current = Current {
    next: AtomicUsize::new(0),
    limit: AtomicUsize::new(usize::MAX),
    depth: AtomicU64::new(Key::OUTERMOST),
    work: [const { AtomicU64::new(0) }; MEASURES],
};

#[inline(always)]
pub fn is_full() -> bool {
    CURRENT.next.load(Relaxed) >= CURRENT.limit.load(Relaxed)
}

/// A key without its depth.
#[derive(Clone, Copy)]
pub struct Step(u64);

impl Step {
    pub fn access(position: u32, size: usize, action: Action, space: Space) -> Self {
        let low_bits = size as u64 | (action as u64) << 8 | (space as u64) << 10;
        Self(u64::from(position) << POSITION_SHIFT | low_bits)
    }
}

/// The trace must not be full, and a launch must be recorded.
#[inline(always)]
pub fn push(step: Step, address: usize) {
    let key = Key(CURRENT.depth.load(Relaxed) | step.0);
    let next = CURRENT.next.load(Relaxed);
    // SAFETY: the recorder has pointed it into the current thread's trace, which has room.
    unsafe { (next as *mut Event).write(Event { key, address }) };
    CURRENT.next.store(next + size_of::<Event>(), Relaxed);
}

pub fn push_call(position: u32) {
    push(Step(u64::from(position) << POSITION_SHIFT | CALL), 0);
    CURRENT.depth.store(CURRENT.depth.load(Relaxed).saturating_sub(1 << DEPTH_SHIFT), Relaxed);
}

pub fn leave_call() {
    let outer = CURRENT.depth.load(Relaxed).checked_add(1 << DEPTH_SHIFT);
    CURRENT.depth.store(outer.unwrap_or(Key::OUTERMOST), Relaxed);
}
