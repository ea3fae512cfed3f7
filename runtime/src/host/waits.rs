//! The waits that host code makes later than at a construct's end.
//!
//! A procedure may return with work queued only to a caller that has said that it will wait. Code that
//! rex has not translated never says so, and each wait takes the word back before such code runs.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{construct, engine};

/// Some file relies on a procedure that does not wait as it expects.
static ALWAYS_WAITS: AtomicBool = AtomicBool::new(false);

struct Debts {
    /// A bit for each device on which the thread has left work queued. The last is for all the rest.
    devices: Cell<u64>,
    /// The running code will wait before the host could notice.
    is_expected: Cell<bool>,
    /// That flag at the entry of each Fortran procedure, the innermost lowest. One that has been
    /// shifted out comes back clear, which costs only a wait.
    frames: Cell<u64>,
}

thread_local! {
    static DEBTS: Debts = const {
        Debts { devices: Cell::new(0), is_expected: Cell::new(false), frames: Cell::new(0) }
    };
}

pub fn always_wait() {
    ALWAYS_WAITS.store(true, Relaxed);
}

/// Whether some file may be wrong about what its callees do.
pub fn are_callees_doubted() -> bool {
    ALWAYS_WAITS.load(Relaxed)
}

fn bit(device: i32) -> u64 {
    1 << device.min(63)
}

#[inline(always)]
pub fn note_queued(device: i32) {
    DEBTS.with(|it| it.devices.set(it.devices.get() | bit(device)));
}

pub fn rex_queue() {
    construct::with(|construct| construct.leaves_queued = !ALWAYS_WAITS.load(Relaxed));
}

pub use rex_queue as rex_queue_end;

#[inline]
pub fn rex_wait() {
    let devices = DEBTS.with(|it| {
        it.is_expected.set(false);
        it.devices.take()
    });
    if devices != 0 {
        engine::wait(|device| devices & bit(device) != 0);
    }
}

pub fn rex_expect() {
    DEBTS.with(|it| it.is_expected.set(true));
}

pub fn rex_enter() -> c_int {
    DEBTS.with(|it| it.is_expected.replace(true)).into()
}

pub fn rex_leave(frame: &c_int) {
    if *frame == 0 { rex_wait() } else { rex_expect() }
}

pub fn rex_f_enter() {
    let frame = rex_enter() as u64;
    DEBTS.with(|it| it.frames.set(it.frames.get() << 1 | frame));
}

pub fn rex_f_leave() {
    let frames = DEBTS.with(|it| it.frames.replace(it.frames.get() >> 1));
    rex_leave(&((frames & 1) as c_int));
}
