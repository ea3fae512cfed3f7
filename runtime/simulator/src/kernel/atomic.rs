//! Atomics, volatile accesses and fences, and the turns that threads take at them.

use std::ops::Range;

use super::{Launch, check, counting, schedule, with};
use crate::race::{Action, Scope};

/// What a thread may spend before every other ready thread gets a turn. A poll is an atomic access
/// that changes nothing: a few are normal in a compare-and-swap loop, more mean waiting.
const TURN: u32 = 256;
const POLL_COST: u32 = 64;
/// Polls of the same addresses, with nothing changing in the block, that count as a deadlock.
const MOST_IDLE_POLLS: u32 = 1 << 24;
/// After so many of them, checks in line ask again, so that a plain write is noticed.
const SUSPICIOUS_POLLS: u32 = 1 << 12;

/// A launch's first blocks, and one in so many of the rest, interleave their threads at atomics.
/// Otherwise a thread goes on until it seems to wait, as switching costs more than an atomic.
pub const INTERLEAVED_BLOCKS: u64 = 16;
/// They do so for this many atomics, at their start and after each barrier. After as many, any block
/// keeps count of each thread's.
const FIRST_ATOMICS: u64 = 4096;

#[derive(Clone, Copy, Default)]
pub struct Patience {
    spent: u32,
    polled: [usize; 2],
}

/// These numbers are repeated in `rex_sim.h`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "kernels make the values")]
pub enum Operation {
    Add,
    AddReal,
    Exchange,
    Min,
    Max,
    MinSigned,
    MaxSigned,
    And,
    Or,
    Xor,
    Inc,
    Dec,
    Cas,
}

impl Operation {
    /// The value to store, if any. Values are `size` bytes, extended with zeros.
    #[inline(always)]
    fn apply(self, size: usize, old: u64, operand: u64, expected: u64) -> Option<u64> {
        let signed = |value: &u64| (value << (64 - 8 * size)) as i64;
        let float = |bits: u64| f32::from_bits(bits as u32);
        let new = match self {
            Self::Add => old.wrapping_add(operand),
            Self::AddReal if size == 4 => (float(old) + float(operand)).to_bits().into(),
            Self::AddReal => (f64::from_bits(old) + f64::from_bits(operand)).to_bits(),
            Self::Exchange => operand,
            Self::Min => old.min(operand),
            Self::Max => old.max(operand),
            Self::MinSigned => std::cmp::min_by_key(old, operand, signed),
            Self::MaxSigned => std::cmp::max_by_key(old, operand, signed),
            Self::And => old & operand,
            Self::Or => old | operand,
            Self::Xor => old ^ operand,
            Self::Inc if old >= operand => 0,
            Self::Inc => old + 1,
            Self::Dec if old == 0 || old > operand => operand,
            Self::Dec => old - 1,
            Self::Cas => (old == expected).then_some(operand)?,
        };
        Some(new & u64::MAX >> (64 - 8 * size))
    }

    /// Whether a thread could be waiting for a value with it, as opposed to reducing.
    fn can_poll(self) -> bool {
        matches!(self, Self::Add | Self::Exchange | Self::Or | Self::Cas)
    }
}

/// Perhaps lets other threads run, before an atomic access.
#[inline(always)]
fn take_turns() {
    let goes_on = with(|launch| {
        launch.atomics += 1;
        let is_early = launch.atomics < FIRST_ATOMICS;
        if launch.interleaves && is_early || !launch.is_gathered {
            return is_early && !launch.interleaves;
        }
        let spent = &mut launch.threads[launch.current].patience.spent;
        *spent += 1;
        *spent < TURN
    });
    if !goes_on {
        offer_turn();
    }
}

#[inline(never)]
fn offer_turn() {
    let yields = with(|launch| {
        launch.gather();
        let (thread, waiting) = (launch.current, launch.ready.len());
        let patience = &mut launch.threads[thread].patience;
        patience.spent += 1;
        // Going to the back each time would let a whole block queue up for every lock.
        let place = if patience.spent >= TURN {
            patience.spent = 0;
            waiting
        } else {
            launch.chance.usize(..16).saturating_sub(12).min(waiting)
        };
        if place > 0 {
            launch.ready.insert(place, thread);
        }
        place > 0
    });
    if yields {
        schedule::suspend();
    }
}

impl Launch<'_> {
    fn poll(&mut self, address: usize) {
        self.gather();
        self.note_waiting();
        let patience = &mut self.threads[self.current].patience;
        patience.spent += POLL_COST;
        if !patience.polled.contains(&address) {
            patience.polled = [address, patience.polled[0]];
            return;
        }
        self.idle += 1;
        if self.idle == SUSPICIOUS_POLLS {
            self.grants.revoke_all();
        }
        if self.idle > MOST_IDLE_POLLS {
            self.deadlock();
        }
    }

    /// Checks an atomic read at `address`, of which only `bytes` count as accessed.
    #[inline(always)]
    fn atomic_read(&mut self, address: usize, bytes: &Range<usize>, scope: Scope) {
        if let Some(order) = &mut self.order {
            order.atomic_read(self.current, address, scope);
        }
        self.check_bytes(bytes, Action::atomic_read(scope));
    }

    #[inline(always)]
    fn atomic_write(&mut self, address: usize, bytes: &Range<usize>, scope: Scope) {
        self.check_bytes(bytes, Action::atomic_write(scope));
        if let Some(order) = &mut self.order {
            order.atomic_write(self.current, address, scope);
        }
    }

    #[inline(always)]
    fn check_bytes(&mut self, bytes: &Range<usize>, action: Action) {
        if !bytes.is_empty() {
            self.check(bytes.start, bytes.len(), 1, action);
        }
    }

    /// The bytes that a 32-bit compare-and-swap accesses.
    ///
    /// GPUs have no atomics on single bytes, so programs swap the word around one, wherever its
    /// variable ends and whoever owns its neighbours. Only the bytes that would change count.
    fn swapped_bytes(&mut self, word: usize, changes: u32) -> Range<usize> {
        if changes != 0 {
            let (below, above) = (changes.trailing_zeros() / 8, changes.leading_zeros() / 8);
            return word + below as usize..word.saturating_add(4 - above as usize);
        }
        let overlaps = (word..=word + 3).any(|byte| self.recent(byte, 1).is_some());
        if overlaps { word..word } else { word..word.saturating_add(4) }
    }
}

pub extern "C" fn update(
    address: usize,
    size: usize,
    operation: Operation,
    scope: Scope,
    operand: u64,
    expected: u64,
) -> u64 {
    counting::count_atomic(address, size);
    take_turns();
    match size {
        2 => update_word::<2>(address, operation, scope, operand, expected),
        4 => update_word::<4>(address, operation, scope, operand, expected),
        _ => update_word::<8>(address, operation, scope, operand, expected),
    }
}

fn update_word<const SIZE: usize>(
    address: usize,
    operation: Operation,
    scope: Scope,
    operand: u64,
    expected: u64,
) -> u64 {
    let size = SIZE;
    with(
        #[inline(always)]
        |launch| {
            if launch.is_private(address) {
                launch.fail("an atomic operation on private memory");
            }
            if matches!(operation, Operation::Cas | Operation::Exchange) {
                let is_global = !launch.job.library.shared.contains(&address);
                launch.tally(|counts| counts.swaps += u64::from(is_global));
            }
            launch.settle_writes();
            launch.check_alignment(address, size, size, Action::atomic_write(scope));
            let bytes = match (operation, size) {
                (Operation::Cas, 4) => launch.swapped_bytes(address, (operand ^ expected) as u32),
                _ => address..address.saturating_add(size),
            };
            launch.atomic_read(address, &bytes, scope);
            // SAFETY: the aligned word overlaps a region, so it is mapped. No other thread is running.
            let place = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size) };
            let mut old = [0; 8];
            old[..size].copy_from_slice(place);
            let (old, idle) = (u64::from_le_bytes(old), launch.idle);
            let new = operation.apply(size, old, operand, expected);
            if let Some(new) = new {
                launch.atomic_write(address, &bytes, scope);
                place.copy_from_slice(&new.to_le_bytes()[..size]);
            }
            if operation.can_poll() && new.is_none_or(|new| new == old) {
                launch.idle = idle;
                launch.poll(address);
            } else if new == Some(old) {
                launch.note_waiting();
            }
            old
        },
    )
}

pub extern "C" fn volatile_read<const SIZE: usize>(address: usize) {
    counting::count(address, SIZE, Action::Read);
    if with(|launch| !launch.is_private(address)) {
        take_turns();
        with(|launch| {
            launch.check_alignment(address, SIZE, check::alignment(SIZE), Action::AtomicRead);
            launch.atomic_read(address, &(address..address.saturating_add(SIZE)), Scope::Device);
            launch.poll(address);
        });
    }
}

pub extern "C" fn volatile_write<const SIZE: usize>(address: usize) {
    counting::count(address, SIZE, Action::Write);
    if with(|launch| !launch.is_private(address)) {
        take_turns();
        with(|launch| {
            launch.check_alignment(address, SIZE, check::alignment(SIZE), Action::AtomicWrite);
            launch.atomic_write(address, &(address..address.saturating_add(SIZE)), Scope::Device);
        });
    }
}

pub extern "C" fn fence(scope: Scope) {
    with(|launch| {
        if let Some(order) = &mut launch.order {
            order.fence(launch.current, scope);
        }
    });
}

pub extern "C" fn sleep() {
    with(|launch| {
        launch.gather();
        launch.note_waiting();
        launch.threads[launch.current].patience.spent += TURN;
    });
    take_turns();
}

#[test]
fn operations_keep_to_their_width() {
    let minus_one = u64::from(u32::MAX);
    assert_eq!(Operation::Add.apply(4, 1, minus_one, 0), Some(0));
    assert_eq!(Operation::MinSigned.apply(4, 1, minus_one, 0), Some(minus_one));
    assert_eq!(Operation::MinSigned.apply(8, 1, minus_one, 0), Some(1));
    assert_eq!(Operation::Inc.apply(4, 7, 7, 0), Some(0));
    assert_eq!(Operation::Dec.apply(4, 0, 7, 0), Some(7));
    assert_eq!(Operation::Cas.apply(2, 5, 9, 4), None);
}
