//! A device's one in-order stream, and the copies that go through it.
//!
//! Small copies and those with gaps pass through pinned memory, so that queueing one never waits, and
//! its source may change at once. What comes back that way reaches the program's variables when the
//! host next waits.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::Arc;

use super::boxes::{self, Piece, Run};
use super::bulk::Bulk;
use super::failure::Recent;
use super::progress::{self, Progress};
use crate::data::storage::host_bytes;
use crate::engine::cuda::{Cuboid, Driver, Error, Gpu, Volume};
use crate::engine::target::Target;
use crate::{observer, trace};

const STAGING_BYTES: usize = 8 << 20;
/// The driver's own staging overlaps the two halves of a longer copy.
pub const MOST_STAGED_BYTES: usize = 1 << 20;
/// Each has a cache line of its own.
pub const RESULT_BYTES: usize = 128;
const RESULTS: usize = 512;
const PINNED_BYTES: usize = STAGING_BYTES + RESULTS * RESULT_BYTES;

/// What the host does once some work is done.
enum Arrival {
    /// It takes these runs from consecutive bytes of pinned memory.
    Staged(usize, Vec<Range<usize>>),
    /// Nothing: the driver writes there itself.
    Direct(Range<usize>),
    /// It gives a pointer its own value back.
    Restored(usize, Box<[u8]>),
    /// It takes this place for another result.
    Freed(usize),
}

pub struct Stream {
    pub handle: usize,
    pub progress: Arc<Progress>,
    pub recent: Recent,
    /// The staging area, and after it the places for results.
    pinned: usize,
    staged_bytes: usize,
    free_results: Vec<usize>,
    /// In order, each with the number of the work that it follows.
    arrivals: Vec<(u64, Arrival)>,
    /// Long copies back under `nowait`. Queueing one into pageable memory would block the host.
    postponed: Vec<Run>,
    bulk: Bulk,
}

impl Stream {
    pub fn new(driver: &Driver, gpu: &Gpu, progress: Arc<Progress>) -> Result<Self, Error> {
        const NON_BLOCKING: u32 = 1;
        const PORTABLE_AND_MAPPED: u32 = 3;
        driver.enter(gpu)?;
        // SAFETY: the thread has a context, and each call writes one word.
        let (handle, pinned) = unsafe {
            let handle = driver.make(|it| (driver.create_stream)(it, NON_BLOCKING))?;
            let allocate = || {
                driver.make(|it| (driver.allocate_pinned)(it, PINNED_BYTES, PORTABLE_AND_MAPPED))
            };
            (handle, allocate()?)
        };
        let results = (0..RESULTS).rev().map(|it| pinned + STAGING_BYTES + it * RESULT_BYTES);
        let (free_results, (recent, arrivals, postponed)) = (results.collect(), Default::default());
        Ok(Self {
            handle,
            progress,
            recent,
            pinned,
            staged_bytes: 0,
            free_results,
            arrivals,
            postponed,
            bulk: Bulk::default(),
        })
    }

    /// Whether an address lies in its pinned memory, as one in an undefined pointer may.
    pub fn owns(&self, address: usize) -> bool {
        (self.pinned..=self.pinned + PINNED_BYTES).contains(&address)
    }

    /// Makes a call that queues work.
    pub fn queue(&mut self, target: Target, call: impl Fn(&Driver, usize) -> c_int) -> u64 {
        let driver = &target.devices.driver;
        if let Err(error) = driver.on_stream(target.gpu(), || call(driver, self.handle)) {
            self.recent.fail(target, error);
        }
        self.progress.add()
    }

    pub fn wait(&mut self, target: Target) {
        let work = self.before_wait(target);
        let outcome = target.devices.driver.wait(target.gpu(), self.handle);
        self.after_wait(target, work, outcome);
    }

    /// The number of the last work that a wait would be for.
    pub fn before_wait(&mut self, target: Target) -> u64 {
        self.catch_up(target);
        trace::detail(|| format!("wait for device {}{}", target.number, self.recent.summary()));
        self.progress.queued()
    }

    pub fn after_wait(&mut self, target: Target, work: u64, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.recent.fail(target, error);
        }
        let due = self.arrivals.partition_point(|arrival| arrival.0 <= work);
        for (_, arrival) in self.arrivals.drain(..due) {
            // SAFETY: the program keeps what it has asked for alive until it has come.
            let put = |to: usize, from: &[u8]| unsafe {
                std::ptr::copy_nonoverlapping(from.as_ptr(), to as *mut u8, from.len());
            };
            match arrival {
                Arrival::Staged(mut from, runs) => {
                    for run in runs {
                        // SAFETY: those are bytes of the pinned memory, which the device has written.
                        put(run.start, unsafe { host_bytes(from..from + run.len()) });
                        from += run.len();
                    }
                }
                Arrival::Direct(_) => {}
                Arrival::Restored(pointer, value) => put(pointer, &value),
                Arrival::Freed(place) => self.free_results.push(place),
            }
        }
        if work == self.progress.queued() {
            self.staged_bytes = 0;
            self.recent.clear();
        }
        self.progress.finish(work);
    }

    /// Queues what was postponed. Any other work comes after that.
    #[inline(always)]
    pub fn catch_up(&mut self, target: Target) {
        while let Some(run) = self.postponed.pop() {
            let (driver, Run { host, device, bytes, .. }) = (&target.devices.driver, run);
            // SAFETY: both ends were checked when it was asked for.
            let copy = || unsafe { (driver.copy_to_host)(host, device, bytes, self.handle) };
            if let Err(error) = driver.on_stream(target.gpu(), copy) {
                self.recent.fail(target, error);
            }
        }
    }

    pub fn has_postponed(&self) -> bool {
        !self.postponed.is_empty()
    }

    fn expect(&mut self, arrival: Arrival) {
        self.arrivals.push((self.progress.expect(), arrival));
    }

    /// Waits if some of these bytes of the host's are on their way from the device.
    pub fn await_arrival(&mut self, target: Target, span: &Range<usize>) {
        let meets = |other: &Range<usize>| other.start < span.end && span.start < other.end;
        let is_in_the_way = |(_, arrival): &(u64, Arrival)| match arrival {
            Arrival::Staged(_, runs) => runs.iter().any(meets),
            Arrival::Direct(run) => meets(run),
            Arrival::Restored(..) | Arrival::Freed(_) => false,
        };
        /// With more, looking through them costs more than the wait.
        const MANY: usize = 256;
        if self.arrivals.len() > MANY || self.arrivals.iter().any(is_in_the_way) {
            self.wait(target);
        }
    }

    /// A place for `bytes` that lasts until the stream is next empty.
    fn stage(&mut self, target: Target, bytes: usize) -> usize {
        if self.staged_bytes + bytes > STAGING_BYTES {
            self.wait(target);
        }
        let place = self.pinned + self.staged_bytes;
        self.staged_bytes += bytes.next_multiple_of(64);
        place
    }

    /// Copies a piece between the device and consecutive bytes of the host's.
    fn copy(&mut self, target: Target, piece: &Piece, (device, host): (usize, usize), is_up: bool) {
        let [width, rows, _] = piece.extent;
        let on_device = Volume::new(false, device, piece.pitch, piece.height);
        let on_host = Volume::new(true, host, width, rows);
        let (from, to) = if is_up { (on_host, on_device) } else { (on_device, on_host) };
        // SAFETY: the host's bytes last until the work is done, and the driver checks the device's.
        self.queue(target, |driver, stream| unsafe {
            match (piece.is_one_run(), is_up) {
                (true, true) => (driver.copy_to_device)(device, host, width, stream),
                (true, false) => (driver.copy_to_host)(host, device, width, stream),
                (false, _) => {
                    (driver.copy_cuboid)(&Cuboid { from, to, extent: piece.extent }, stream)
                }
            }
        });
    }

    /// Says whether a long run has been copied in chunks, after which its bytes on the host are free.
    fn copy_in_chunks(&mut self, target: Target, run: Run, is_up: bool) -> bool {
        let outcome = self.bulk.copy(target, self.handle, run, is_up);
        let is_copied = outcome.unwrap_or_else(|error| self.recent.fail(target, error));
        is_copied.then(|| self.progress.add()).is_some()
    }

    /// Copies the program's data to the device, and empties the list.
    pub fn send(&mut self, target: Target, runs: &mut Vec<Run>) {
        self.send_runs(target, runs, true);
    }

    /// The same for bytes of the runtime's own, which may go as soon as this returns.
    pub fn send_own(&mut self, target: Target, runs: &mut Vec<Run>) {
        self.send_runs(target, runs, false);
    }

    fn send_runs(&mut self, target: Target, runs: &mut Vec<Run>, are_data: bool) {
        boxes::cover(runs, MOST_STAGED_BYTES, |runs, piece| {
            let Run { device, host, .. } = *piece.first(runs);
            if piece.bytes() > MOST_STAGED_BYTES {
                if self.copy_in_chunks(target, *piece.first(runs), true) {
                    return;
                }
                self.copy(target, &piece, (device, host), true);
                // The source may be pinned, and is then read only when the work runs.
                return if are_data { _ = self.progress.expect() } else { self.wait(target) };
            }
            let place = self.stage(target, piece.bytes());
            for (row, run) in piece.runs(runs).enumerate() {
                let to = (place + row * run.bytes) as *mut u8;
                // SAFETY: the caller vouches for the runs, and the place has room for them all.
                unsafe { std::ptr::copy_nonoverlapping(run.host as *const u8, to, run.bytes) };
            }
            are_data.then(|| announce(&piece, runs));
            self.copy(target, &piece, (device, place), true);
        });
        runs.clear();
    }

    /// Starts to copy data to the host, and empties the list.
    pub fn fetch(&mut self, target: Target, runs: &mut Vec<Run>) {
        boxes::cover(runs, MOST_STAGED_BYTES, |runs, piece| {
            let first = *piece.first(runs);
            if piece.bytes() <= MOST_STAGED_BYTES {
                let place = self.stage(target, piece.bytes());
                announce(&piece, runs);
                self.copy(target, &piece, (first.device, place), false);
                return self
                    .expect(Arrival::Staged(place, piece.runs(runs).map(Run::on_host).collect()));
            }
            // The simulator enters a copy under the construct that is running.
            if progress::is_deferring() && !observer::is_profiled() {
                self.postponed.push(first);
                self.progress.add();
            } else if !self.copy_in_chunks(target, first, false) {
                self.copy(target, &piece, (first.device, first.host), false);
            }
            self.expect(Arrival::Direct(first.on_host()));
        });
        runs.clear();
    }

    /// Keeps a pointer of the host's as it is now, whatever has just been fetched over it.
    pub fn restore(&mut self, pointer: usize, value: Box<[u8]>) {
        self.expect(Arrival::Restored(pointer, value));
    }

    /// A place in the host's memory that kernels can write, and that no queued work uses.
    pub fn take_result(&mut self) -> Option<usize> {
        self.free_results.pop()
    }

    /// Gives the place up, once the host has taken `runs` from it.
    pub fn give_result(&mut self, place: usize, runs: impl Iterator<Item = Run>) {
        runs.for_each(|run| self.expect(Arrival::Staged(run.device, vec![run.on_host()])));
        self.expect(Arrival::Freed(place));
    }

    /// # Safety
    /// No work is queued, and none will be.
    pub unsafe fn close(&mut self, driver: &Driver) {
        // SAFETY: the caller's promise.
        unsafe {
            (driver.free_pinned)(self.pinned);
            self.bulk.close(driver);
        }
    }
}

/// Tells the simulator which of the program's bytes a staged copy is of.
fn announce(piece: &Piece, runs: &[Run]) {
    observer::stand_for(piece.runs(runs).map(|run| run.host));
}
