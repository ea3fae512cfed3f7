//! The work and the copies that go to a device's [lanes](super::lanes), and the waits for them.
//!
//! Small copies and those with gaps pass through pinned memory, so that queueing one never waits, and
//! its source may change at once. What comes back that way reaches the program's variables when the
//! host next waits.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::Arc;

use super::arrivals::{Arrival, Arrivals};
use super::boxes::{self, Piece, Run};
use super::bulk::Bulk;
use super::failure::Recent;
use super::lanes::{Clock, Lanes, Progresses};
use super::pinned::{MOST_STAGED_BYTES, Pinned};
use super::progress::{self, Progress};
use crate::engine::cuda::{Cuboid, Driver, Error, Memory, Volume};
use crate::engine::pool::{Mark, Order};
use crate::engine::target::Target;
use crate::report::stop;
use crate::{observer, trace};

/// An `async` copy up to this size is staged too, since the driver's would block the host.
const MOST_ASYNC_STAGED_BYTES: usize = 32 << 20;

pub struct Streams {
    pub lanes: Lanes,
    pub pinned: Pinned,
    pub recent: Recent,
    arrivals: Arrivals,
    /// Long copies back that are deferred, with their streams. Queueing one into pageable memory would
    /// block the host.
    postponed: Vec<(Run, usize)>,
    bulk: Bulk,
}

impl Streams {
    pub fn new(target: Target, progress: Arc<Progresses>) -> Result<Self, Error> {
        let (lanes, pinned) = (Lanes::new(target, progress)?, Pinned::new(target)?);
        let (recent, arrivals, postponed, bulk) = Default::default();
        Ok(Self { lanes, pinned, recent, arrivals, postponed, bulk })
    }

    #[inline(always)]
    pub fn progress(&self) -> &Progress {
        self.lanes.progress()
    }

    #[inline(always)]
    pub fn check<T>(&self, target: Target, outcome: Result<T, Error>) -> T {
        outcome.unwrap_or_else(|error| self.recent.fail(target, error))
    }

    /// The current lane's stream, for work that is about to be queued.
    #[inline(always)]
    pub fn ready(&mut self, target: Target) -> usize {
        let outcome = self.lanes.order(target);
        self.check(target, outcome);
        self.lanes.stream(self.lanes.current)
    }

    /// Makes a call that queues work.
    pub fn queue(&mut self, target: Target, call: impl Fn(&Driver, usize) -> c_int) -> u64 {
        let (driver, stream) = (&target.devices.driver, self.ready(target));
        self.check(target, driver.on_stream(target.gpu(), || call(driver, stream)));
        self.progress().add()
    }

    pub fn zero(&mut self, target: Target, address: usize, bytes: usize) {
        // SAFETY: the driver checks the address.
        self.queue(target, |driver, it| unsafe { (driver.fill_bytes)(address, 0, bytes, it) });
    }

    pub fn wait(&mut self, target: Target) {
        self.wait_for(target, self.lanes.current);
    }

    pub fn wait_for(&mut self, target: Target, lane: usize) {
        let (stream, reach) = self.before_wait(target, lane);
        self.after_wait(target, &reach, target.devices.driver.wait(target.gpu(), stream));
    }

    /// Waits for each of these that is not done.
    pub fn complete(&mut self, target: Target, marks: &[Mark]) {
        for &mark in marks {
            if !self.lanes.is_done(mark) {
                self.wait_for(target, mark.lane);
            }
        }
    }

    /// The stream to wait for, and the work that will then be done.
    pub fn before_wait(&mut self, target: Target, lane: usize) -> (usize, Clock) {
        self.catch_up(target);
        trace::detail(|| {
            let queue =
                self.lanes.queue(lane).map(|it| format!("queue {it} of ")).unwrap_or_default();
            format!("wait for {queue}device {}{}", target.number, self.recent.summary())
        });
        (self.lanes.stream(lane), self.lanes.reach(lane))
    }

    pub fn after_wait(&mut self, target: Target, reach: &Clock, outcome: Result<(), Error>) {
        self.check(target, outcome);
        // Other threads read the progress without the lock, so it moves on last.
        self.arrivals.deliver(reach, &mut self.pinned.free_results);
        self.lanes.finish(reach);
        let idle = (0..self.lanes.count()).filter(|&lane| self.lanes.is_idle(lane));
        if idle.map(|lane| self.pinned.clear(lane)).count() == self.lanes.count() {
            self.recent.clear();
        }
    }

    /// Queues what was postponed. Any other work comes after that.
    #[inline(always)]
    pub fn catch_up(&mut self, target: Target) {
        while let Some((Run { host, device, bytes, .. }, stream)) = self.postponed.pop() {
            let driver = &target.devices.driver;
            // SAFETY: both ends were checked when it was asked for.
            let copy = || unsafe { (driver.copy_to_host)(host, device, bytes, stream) };
            self.check(target, driver.on_stream(target.gpu(), copy));
        }
    }

    pub fn has_postponed(&self) -> bool {
        !self.postponed.is_empty()
    }

    fn expect(&mut self, arrival: Arrival, is_watched: bool) {
        let after = Mark { lane: self.lanes.current, work: self.progress().expect() };
        self.arrivals.expect(after, arrival, is_watched && self.lanes.is_async());
    }

    /// Waits if some of these bytes of the host's are on their way from the device, and says whether.
    pub fn await_arrival(&mut self, target: Target, span: &Range<usize>) -> bool {
        let mut has_waited = false;
        while let Some(lane) = self.arrivals.lane_of(span) {
            self.wait_for(target, lane);
            has_waited = true;
        }
        has_waited
    }

    /// A place for a short piece, which lasts until the lane is next empty.
    fn stage(&mut self, target: Target, bytes: usize) -> usize {
        let lane = self.lanes.current;
        let mut busy = [lane].into_iter().chain(1..self.lanes.count());
        loop {
            if let Some(place) = self.pinned.stage(target, lane, bytes) {
                return place;
            }
            match busy.next() {
                Some(lane) => self.wait_for(target, lane),
                None => stop(format_args!("{}no host memory can be pinned", target.site.prefix())),
            }
        }
    }

    /// The same for any piece, unless it goes straight from or to the program's memory.
    fn place(
        &mut self,
        target: Target,
        bytes: usize,
        host: usize,
        may_block: bool,
    ) -> Option<usize> {
        if bytes <= MOST_STAGED_BYTES {
            return Some(self.stage(target, bytes));
        }
        let is_worth_it = self.lanes.is_async()
            && may_block
            && bytes <= MOST_ASYNC_STAGED_BYTES
            && target.devices.driver.memory(host) == Memory::Other;
        is_worth_it.then(|| self.pinned.stage(target, self.lanes.current, bytes))?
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
        let stream = self.ready(target);
        let outcome = self.bulk.copy(target, stream, run, is_up);
        let is_copied = outcome.unwrap_or_else(|error| self.recent.fail(target, error));
        is_copied.then(|| self.progress().add()).is_some()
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
            // The driver takes a pageable source only once earlier kernels have ended.
            let Some(place) = self.place(target, piece.bytes(), host, !self.recent.is_empty())
            else {
                if self.copy_in_chunks(target, *piece.first(runs), true) {
                    return;
                }
                self.copy(target, &piece, (device, host), true);
                // The source may be pinned, and is then read only when the work runs.
                return if are_data { _ = self.progress().expect() } else { self.wait(target) };
            };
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

    /// Starts to copy data to the host, and empties the list. It is plain if it holds no pointers,
    /// which later constructs may read meanwhile.
    pub fn fetch(&mut self, target: Target, runs: &mut Vec<Run>, is_plain: bool) {
        boxes::cover(runs, MOST_STAGED_BYTES, |runs, piece| {
            let first = *piece.first(runs);
            if let Some(place) = self.place(target, piece.bytes(), first.host, true) {
                announce(&piece, runs);
                self.copy(target, &piece, (first.device, place), false);
                let runs = piece.runs(runs).map(Run::on_host).collect();
                return self.expect(Arrival::Staged(place, runs), is_plain);
            }
            let would_block = || {
                progress::is_deferring()
                    || self.lanes.is_async()
                        && target.devices.driver.memory(first.host) == Memory::Other
            };
            // The simulator enters a copy under the construct that is running.
            if would_block() && !observer::is_profiled() {
                let stream = self.ready(target);
                self.postponed.push((first, stream));
                self.progress().add();
            } else if !self.copy_in_chunks(target, first, false) {
                self.copy(target, &piece, (first.device, first.host), false);
            }
            self.expect(Arrival::Direct(first.on_host()), is_plain && self.has_postponed());
        });
        runs.clear();
    }

    /// Keeps a pointer of the host's as it is now, whatever has just been fetched over it.
    pub fn restore(&mut self, pointer: usize, value: Box<[u8]>) {
        self.expect(Arrival::Restored(pointer, value), false);
    }

    /// Gives up the place of a result, once the host has taken `runs` from it.
    pub fn give_result(&mut self, place: usize, runs: impl Iterator<Item = Run>) {
        runs.for_each(|run| self.expect(Arrival::Staged(run.device, vec![run.on_host()]), true));
        self.expect(Arrival::Freed(place), false);
    }

    /// # Safety
    /// No work is queued, and none will be.
    pub unsafe fn close(&mut self, driver: &Driver) {
        // SAFETY: the caller's promise.
        unsafe {
            self.pinned.close(driver);
            self.bulk.close(driver);
        }
    }
}

/// Tells the simulator which of the program's bytes a staged copy is of.
fn announce(piece: &Piece, runs: &[Run]) {
    observer::stand_for(piece.runs(runs).map(|run| run.host));
}
