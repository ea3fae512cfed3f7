//! Copies back that the runtime stages, and hands to the program at a later wait.
//!
//! The driver sees only their pinned side, so the runtime names the variables that they are for.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::guard::{self, Backing, Guard, Lifted};
use super::queue::{Kind, Mark, Stream};
use super::{stepping, this_thread};
use crate::host::{Origin, visit};

/// The host is followed after so many of each directive's first copies.
const MOST_FOLLOWED: u32 = 2;
/// It holds no work.
const NO_STREAM: Stream = Stream { device: usize::MAX, kind: Kind::Legacy };

static MADE: AtomicU64 = AtomicU64::new(0);

fn mark(promise: u64) -> Mark {
    Mark { number: promise, stream: NO_STREAM }
}

/// Each run has its start and its size.
pub fn make(runs: &[[usize; 2]]) -> u64 {
    static COUNTS: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());
    let mut runs = Vec::from_iter(runs.iter().map(|&[start, bytes]| start..start + bytes));
    runs.sort_unstable_by_key(|run| run.start);
    let (name, origin) = (runs.first().and_then(visit::variable), visit::origin());
    let place = match &origin {
        Origin::Directive(_) => origin.to_string(),
        Origin::Calls(calls) => format!("{calls:?}"),
    };
    let mut counts = COUNTS.lock().unwrap_or_else(PoisonError::into_inner);
    let count = counts.entry(place).or_default();
    *count = count.saturating_add(1);
    (*count <= MOST_FOLLOWED).then(stepping::renew);

    let (promise, thread) = (MADE.fetch_add(1, Relaxed) + 1, this_thread());
    let backing = Backing::Pageable;
    guard::add(mark(promise), Guard { runs, is_destination: true, backing, name, origin, thread });
    promise
}

thread_local! {
    static IS_LIFTED: Cell<bool> = const { Cell::new(false) };
}

pub fn keep(promises: &[u64]) {
    if MADE.load(Relaxed) > 0 {
        std::mem::forget(Lifted::new());
        IS_LIFTED.set(true);
        promises.iter().for_each(|&promise| guard::remove(mark(promise)));
    }
}

pub fn resume() {
    if IS_LIFTED.take() {
        Lifted::end();
        (!visit::is_open()).then(watch);
    }
}

/// The runtime is about to return to the program.
pub fn watch() {
    if stepping::is_wanted() {
        stepping::start(guard::open_edges(|mark| mark.stream == NO_STREAM));
    }
}
