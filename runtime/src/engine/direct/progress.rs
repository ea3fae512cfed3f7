//! How far a stream has come, and how far the host needs it to.
//!
//! Each piece of work has a number. The numbers change under the device's lock and are read without
//! it, so that a wait for nothing costs two loads.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub struct Progress {
    queued: AtomicU64,
    done: AtomicU64,
    /// The last that is owed to the host.
    owed: AtomicU64,
    /// The last that reads or writes the host's memory.
    expected: AtomicU64,
    /// The last that does so and is owed.
    due: AtomicU64,
}

thread_local! {
    static IS_DEFERRING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is queueing a construct that has `nowait`.
#[inline(always)]
pub fn is_deferring() -> bool {
    IS_DEFERRING.get()
}

pub fn deferring(run: impl FnOnce()) {
    IS_DEFERRING.set(true);
    run();
    IS_DEFERRING.set(false);
}

impl Progress {
    /// Numbers the work that has just been queued.
    #[inline(always)]
    pub fn add(&self) -> u64 {
        let work = self.queued() + 1;
        self.queued.store(work, Release);
        if !is_deferring() {
            self.owed.store(work, Release);
        }
        work
    }

    /// Notes that the last work uses the host's memory.
    pub fn expect(&self) -> u64 {
        // Something may come to the host after work that was done at the last wait.
        let work = if self.is_done(self.queued()) { self.add() } else { self.queued() };
        self.expected.store(work, Release);
        if !is_deferring() {
            self.due.store(work, Release);
        }
        work
    }

    /// Makes all that is queued owed.
    pub fn owe_all(&self) {
        self.owed.store(self.queued(), Release);
        self.due.store(self.expected(), Release);
    }

    pub fn finish(&self, work: u64) {
        self.done.store(work.max(self.done.load(Relaxed)), Release);
    }

    #[inline(always)]
    pub fn is_done(&self, work: u64) -> bool {
        work <= self.done.load(Acquire)
    }

    #[inline(always)]
    pub fn queued(&self) -> u64 {
        self.queued.load(Acquire)
    }

    #[inline(always)]
    pub fn owed(&self) -> u64 {
        self.owed.load(Acquire)
    }

    #[inline(always)]
    pub fn expected(&self) -> u64 {
        self.expected.load(Acquire)
    }

    #[inline(always)]
    pub fn due(&self) -> u64 {
        self.due.load(Acquire)
    }
}
