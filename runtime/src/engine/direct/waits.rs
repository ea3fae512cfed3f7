//! When the host waits for the direct engine.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Direct, lanes, progress};
use crate::construct::site::Site;
use crate::engine::Queue;
use crate::engine::cuda::Memory;
use crate::engine::pool::Order;
use crate::engine::target::Target;
use crate::host::tasks::Dependence;
use crate::program::registry::{self, Devices, lock};
use crate::{observer, report};

/// Kernels have been given memory that the host can read without a call, and may have stored its
/// address.
static SHARES_MEMORY: AtomicBool = AtomicBool::new(false);

pub fn share_memory() {
    SHARES_MEMORY.store(true, Ordering::Relaxed);
}

/// A deferred kernel has had an address of which nothing is known.
static DEFERS_EXPOSED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The construct that this thread is running has an address of which nothing is known.
    static IS_EXPOSED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

impl Direct {
    #[inline(always)]
    fn progress(&self, target: Target) -> &progress::Progress {
        &self.slots[target.number as usize].progress[lanes::chosen(target.number)]
    }

    /// Other threads may queue work meanwhile.
    #[inline(never)]
    pub(super) fn wait_for_lane(&self, target: Target, lane: usize) {
        report::exit_if_stopping();
        let (stream, reach) = self.device(target).streams.before_wait(target, lane);
        let outcome = target.devices.driver.wait(target.gpu(), stream);
        self.device(target).streams.after_wait(target, &reach, outcome);
    }

    /// Reports the faults of what is still queued. The variables that it was for may be gone.
    pub(super) fn at_exit(&self, devices: &Devices) {
        observer::forget_promises();
        for target in Target::each(devices, &Site::default()) {
            let lanes = self.slots[target.number as usize].progress.iter().enumerate();
            for (lane, _) in lanes.filter(|(_, it)| !it.is_done(it.queued())) {
                let stream = self.lock(target).streams.lanes.stream(lane);
                let outcome = devices.driver.wait(target.gpu(), stream);
                self.lock(target).streams.check(target, outcome);
            }
        }
    }
}

impl Queue for Direct {
    fn receive(&self, target: Target) {
        self.complete(target, self.progress(target).expected());
    }

    fn finish(&self, target: Target, leaves_queued: bool) {
        let is_seen = IS_EXPOSED.replace(false) || SHARES_MEMORY.load(Ordering::Relaxed);
        if lanes::chosen(target.number) != lanes::FIRST {
            // The program will wait for its queue.
        } else if !progress::is_deferring() {
            let progress = self.progress(target);
            let owed = if leaves_queued && !is_seen { 0 } else { progress.owed() };
            self.complete(target, owed.max(progress.due()));
        } else if is_seen {
            DEFERS_EXPOSED.store(true, Ordering::Relaxed);
        }
    }

    fn expose(&self, target: Target, address: usize) {
        if address == 0 || self.device(target).pool.block(address).is_some() {
            return;
        }
        match target.devices.driver.memory(address) {
            Memory::Device => return,
            Memory::Shared => share_memory(),
            // Some systems let a kernel reach any of the host's memory.
            Memory::Other => IS_EXPOSED.set(true),
        }
        // The kernel may read what is still on its way to the host.
        self.receive(target);
    }

    fn lend(&self, target: Target, address: usize) {
        let mut device = self.lock(target);
        let work = device.pool.lend(address);
        device.streams.complete(target, &work);
    }

    fn follow(&self, devices: &Devices, device: Option<i32>, dependences: &[Dependence]) {
        // A stream orders nothing that the host itself reads or writes for a construct.
        let passes_host =
            [&SHARES_MEMORY, &DEFERS_EXPOSED].iter().any(|it| it.load(Ordering::Relaxed));
        for target in Target::each(devices, &Site::default()) {
            let slot = &self.slots[target.number as usize];
            let progress = self.progress(target);
            if progress.is_done(progress.queued()) {
                continue;
            }
            if passes_host || Some(target.number) != device {
                let work = lock(&slot.dependences).last_before(dependences);
                self.complete(target, work);
            } else if !progress::is_deferring() {
                self.device(target).streams.progress().owe_all();
            }
        }
    }

    fn defer(&self, target: Target, on: &[Dependence], run: &mut dyn FnMut()) -> Option<u64> {
        progress::deferring(|| {
            if !on.is_empty() {
                self.follow(target.devices, Some(target.number), on);
            }
            run();
        });
        let (slot, progress) = (&self.slots[target.number as usize], self.progress(target));
        let work = Some(progress.queued()).filter(|&work| !progress.is_done(work))?;
        if !on.is_empty() {
            lock(&slot.dependences).add(on, work, |earlier| progress.is_done(earlier));
        }
        Some(work)
    }

    #[inline(always)]
    fn complete(&self, target: Target, work: u64) {
        if !self.progress(target).is_done(work) {
            self.wait_for_lane(target, lanes::chosen(target.number));
        }
    }

    fn drain(&self, target: Target) {
        self.complete(target, self.progress(target).queued());
    }

    fn wait(&self, target: Target) {
        self.complete(target, self.progress(target).owed());
    }
}

pub fn check_at_exit() {
    static PROCESS: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    extern "C" fn check() {
        // The child of a `fork` cannot use its parent's context.
        if let Some((devices, direct)) =
            registry::started().and_then(|it| Some((it, Direct::of(it)?)))
            && PROCESS.get() == Some(&std::process::id())
        {
            report::while_exiting(|| direct.at_exit(devices));
        }
    }
    if PROCESS.set(std::process::id()).is_ok() {
        // SAFETY: the handler lives as long as this code, whose unloading runs it.
        unsafe { libc::atexit(check) };
    }
}

/// The dependences of a device's deferred constructs, for constructs that run elsewhere.
#[derive(Default)]
pub struct Dependences {
    /// By address, the last work that has named it, and the last that may have written it.
    named: std::collections::BTreeMap<usize, (u64, u64)>,
    last: u64,
    last_on_all: u64,
}

impl Dependences {
    fn add(&mut self, dependences: &[Dependence], work: u64, is_done: impl Fn(u64) -> bool) {
        if is_done(self.last) {
            self.named.clear();
        }
        self.last = self.last.max(work);
        for dependence in dependences {
            if dependence.is_on_all_memory() {
                self.last_on_all = self.last;
            }
            let (named, written) = self.named.entry(dependence.address).or_default();
            *named = self.last;
            *written = if dependence.kind == Dependence::IN { *written } else { self.last };
        }
    }

    /// The last work that a construct with these must follow.
    fn last_before(&self, dependences: &[Dependence]) -> u64 {
        let last = |dependence: &Dependence| {
            let (named, written) = self.named.get(&dependence.address).copied().unwrap_or_default();
            match dependence.kind {
                Dependence::ALL_MEMORY => self.last,
                Dependence::IN => written,
                _ => named,
            }
        };
        dependences.iter().map(last).fold(self.last_on_all, u64::max)
    }
}

#[test]
fn only_dependences_that_conflict_order_the_work_of_two_devices() {
    let on = |kind, address| [Dependence::new(kind, address)];
    let mut known = Dependences::default();
    known.add(&on(Dependence::INOUT, 8), 1, |_| false);
    known.add(&on(Dependence::IN, 8), 2, |_| false);
    known.add(&on(Dependence::IN, 16), 3, |_| false);
    let kinds = [Dependence::IN, Dependence::INOUT, Dependence::ALL_MEMORY];
    assert_eq!(kinds.map(|kind| known.last_before(&on(kind, 8))), [1, 2, 3]);
    assert_eq!(known.last_before(&on(Dependence::INOUT, 24)), 0);
}
