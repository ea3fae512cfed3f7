//! Queues work, and runs it when the host can no longer go on without it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, MutexGuard, Once, PoisonError};
use std::time::Duration;

use rex_profile::kernel::Action;

use super::copy::{Fill, Transfer};
use super::libraries::Product;
use super::module::Launch;
use super::queue::{Mark, Stream, Ticket};
use super::{DRIVER, Driver, guard, lock, stepping};
use crate::host::{self, Origin};
use crate::settings::SETTINGS;
use crate::{counters, fault};

/// A stream that holds more runs half of them.
const MOST_QUEUED: usize = 1024;

pub enum Work {
    /// It only orders others.
    Nothing,
    Launch(Launch),
    Transfer(Box<Transfer>),
    Fill(Fill),
    Product(Box<Product>),
    /// Of the allocation that starts here.
    Free(usize),
    HostFunction(Box<dyn FnOnce() + Send>),
    /// A host function that some thread has called.
    Running,
}

impl Work {
    /// What it is, if it is known to use any of these addresses. A kernel's are not known yet.
    pub fn using(&self, range: &Range<usize>) -> Option<&'static str> {
        let meets = |span: &Range<usize>| span.start < range.end && range.start < span.end;
        match self {
            Self::Transfer(transfer) => transfer.spans().any(|it| meets(&it)).then_some("copy"),
            Self::Fill(fill) => meets(&fill.span).then_some("fill"),
            _ => None,
        }
    }
}

/// Tells that a host function has returned.
static RETURNED: Condvar = Condvar::new();

thread_local! {
    pub static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
}

impl Driver {
    pub(super) fn enqueue(&mut self, stream: Stream, work: Work) -> Mark {
        self.enqueue_after(stream, Vec::new(), host::visit::origin(), work)
    }

    pub(super) fn enqueue_after(
        &mut self,
        stream: Stream,
        after: Vec<Mark>,
        origin: Origin,
        work: Work,
    ) -> Mark {
        let mark = self.queues.push(stream, after, origin, work);
        self.due.extend(self.queues.surplus(stream, MOST_QUEUED));
        mark
    }

    /// The present call returns only when these are done.
    pub(super) fn wait_for(&mut self, marks: Vec<Mark>) {
        if marks.iter().any(|mark| !self.queues.is_done(*mark)) {
            counters::WAITS.add(1);
            self.due.extend(marks);
        }
    }

    /// Runs the operation that is next in its stream, and removes it.
    fn run(&mut self, work: Work, ticket: Ticket) {
        let is_compared =
            (SETTINGS.races || self.handles.has_queues() || self.libraries.are_called)
                && (self.history.has_rival(&ticket)
                    || self.queues.has_rival(&ticket)
                    || self.excused_rival(&ticket).is_some());
        let mut footprint =
            (is_compared || self.libraries.claims.concern(ticket.mark)).then(Vec::new);
        let verb = if matches!(work, Work::Launch(_)) { "launched at" } else { "queued at" };
        let note = fault::Note::new(verb, ticket.origin.clone());
        match &work {
            Work::Launch(launch) => self.run_kernel(launch, footprint.as_mut()),
            Work::Transfer(transfer) => self.run_transfer(transfer, footprint.as_mut()),
            Work::Fill(fill) => {
                footprint.iter_mut().for_each(|it| it.push((fill.span.clone(), Action::Write)));
                self.run_fill(fill);
            }
            Work::Product(product) => self.run_product(product, footprint.as_mut()),
            Work::Free(address) => {
                let freed = self.release(*address, ticket.origin.clone());
                footprint.iter_mut().for_each(|it| it.push((freed.clone(), Action::Write)));
            }
            Work::Nothing | Work::HostFunction(_) | Work::Running => footprint = None,
        }
        drop(note);
        self.queues.finish(ticket.mark);
        if let Some(footprint) = footprint {
            let what = match &work {
                Work::Launch(launch) => format!("kernel {}", self.kernel_name(launch)),
                Work::Transfer(_) => "a copy".into(),
                Work::Fill(_) => "a fill".into(),
                Work::Product(product) => product.routine.into(),
                _ => "cuMemFreeAsync".into(),
            };
            let what = what + &self.handles.describe(ticket.mark.stream);
            if let Some(excused) = self.excused_rival(&ticket) {
                excused.check(&what, &ticket, &footprint, &self.memory);
            }
            self.libraries.claims.check(&what, &ticket, &footprint, &self.memory);
            if is_compared {
                self.history.add(what, ticket, footprint, &self.memory);
            }
        }
        self.release_leaving();
        if self.queues.operations().next().is_none() {
            self.history = Default::default();
        }
    }
}

/// How long a launch or a wait leaves to other host threads in race mode, so that their work meets.
pub fn pause() -> Option<Duration> {
    (SETTINGS.races && guard::SEVERAL_THREADS.load(Relaxed)).then_some(Duration::from_micros(200))
}

/// Runs these operations, and those that are ordered before them.
pub(super) fn complete(mut driver: MutexGuard<'static, Driver>, mut goals: Vec<Mark>) {
    if let Some(pause) = pause() {
        // The later work that other threads come to wait for overtakes this.
        driver.awaited.extend(&goals);
        drop(driver);
        std::thread::sleep(pause);
        driver = lock();
        driver.awaited.retain(|mark| !goals.contains(mark));
        let latest = goals.iter().copied().max();
        goals.extend(driver.awaited.iter().filter(|&&mark| Some(mark) > latest));
    }
    let _lifted = guard::Lifted::new();
    while let Some(operation) = driver.queues.next(&goals) {
        let (mark, ticket) = (operation.ticket.mark, operation.ticket.clone());
        match std::mem::replace(&mut operation.work, Work::Running) {
            Work::Running => {
                driver = RETURNED.wait(driver).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            // It runs without the lock, as it may wait for other threads.
            Work::HostFunction(function) => {
                drop(driver);
                IN_HOST_FUNCTION.set(true);
                function();
                IN_HOST_FUNCTION.set(false);
                driver = lock();
                driver.run(Work::Nothing, ticket);
                RETURNED.notify_all();
            }
            work => driver.run(work, ticket),
        }
        guard::remove(mark);
    }
}

/// Lets work end without any call of the driver, for a host that may wait for a signal from a host
/// function, or for a value in pinned memory.
pub fn ensure_progress() {
    const TICK: Duration = Duration::from_millis(10);
    const QUIET_TICKS: u32 = 200;
    let watch = || {
        let (mut last_number, mut calls, mut quiet) = (0, 0, 0);
        loop {
            std::thread::sleep(TICK);
            let driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
            if stepping::is_on() {
                continue;
            }
            let before = std::mem::replace(&mut calls, counters::DRIVER_CALLS.get());
            quiet = if before == calls { QUIET_TICKS.min(quiet + 1) } else { 0 };
            let old = driver.queues.operations().filter(|it| it.ticket.mark.number <= last_number);
            let due =
                old.filter(|it| quiet == QUIET_TICKS || matches!(it.work, Work::HostFunction(_)));
            let due = Vec::from_iter(due.map(|operation| operation.ticket.mark));
            last_number = driver.queues.last_number;
            if !due.is_empty() {
                complete(driver, due);
            }
        }
    };
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        if let Err(error) = std::thread::Builder::new().name("rex simulator".into()).spawn(watch) {
            fault::stop(format_args!("cannot start a thread: {error}"));
        }
    });
}

/// A GPU may drop what is queued when the program exits. Here its kernels run, for their faults and
/// their counts, but nothing is written to the host's variables, which may be gone.
pub extern "C" fn at_exit() {
    // Another thread may be in a kernel that never ends, or this may be the child of a `fork`.
    let attempt =
        |_| DRIVER.try_lock().map_err(|_| std::thread::sleep(Duration::from_millis(1))).ok();
    let Some(mut driver) = (0..100).find_map(attempt) else { return };
    if driver.process != std::process::id() {
        return;
    }
    guard::remove_all();
    let is_work = |work: &Work| !matches!(work, Work::Nothing | Work::Free(_) | Work::Running);
    let left = driver.queues.operations().filter(|operation| is_work(&operation.work));
    if let Some(first) = left.min_by_key(|operation| operation.ticket.mark) {
        let origin = &first.ticket.origin;
        fault::warn(format_args!("the program ends without waiting for work queued at {origin}"));
    }
    let goals = driver.queues.ends(|_| true);
    while let Some(operation) = driver.queues.next(&goals) {
        let ticket = operation.ticket.clone();
        match std::mem::replace(&mut operation.work, Work::Nothing) {
            // What follows may need their results.
            Work::HostFunction(_) | Work::Running => break,
            Work::Transfer(transfer) if transfer.reads_host() => break,
            Work::Transfer(transfer) if transfer.writes_host() => driver.run(Work::Nothing, ticket),
            work => driver.run(work, ticket),
        }
    }
    driver.queues = Default::default();
}
