//! Tells the profile what threads do, and holds back those that have got too far ahead.

use rex_profile::kernel::{self as counted, Counts};

use super::hooks::Site;
use super::{Launch, State, schedule, with};
use crate::memory::Kind;
use crate::profile;
use crate::profile::trace::{self, Step};
use crate::race::Action;

/// Waits, if the current thread's trace is full, until the rest of its warp has caught up.
#[inline(always)]
pub fn make_room() {
    if trace::is_full() {
        pause();
    }
}

#[cold]
pub extern "C" fn pause() {
    with(|launch| launch.threads[launch.current].state = State::Paused);
    schedule::suspend();
}

/// Counts an access that has no check in line, before it is checked. A GPU makes one of more than
/// 16 bytes, or of an odd size, in words.
#[inline(always)]
pub fn count(address: usize, size: usize, action: Action) {
    if with(|launch| launch.recorder.is_some()) {
        count_words(address, size, action, None);
    }
}

#[inline(always)]
pub fn count_atomic(address: usize, size: usize) {
    if with(|launch| launch.recorder.is_some()) {
        count_words(address, size, Action::AtomicWrite, Some(counted::Action::Atomic));
    }
}

#[inline(never)]
fn count_words(address: usize, size: usize, action: Action, atomic: Option<counted::Action>) {
    let found = with(|launch| {
        let space = if launch.holds_privately(address, size) {
            launch.counts_stack().then_some(counted::Space::Stack)
        } else {
            // The word of an atomic on one byte may pass its variable's end.
            space(launch.recent(address, if atomic.is_some() { 1 } else { size })?.kind)
        };
        Some((space?, launch.position_of_site()))
    });
    let Some((space, position)) = found else { return };
    let word = if size == 16 { size } else { 1 << size.trailing_zeros().min(3) };
    for address in (address..address + size).step_by(word) {
        make_room();
        trace::push(Step::access(position, word, atomic.unwrap_or(plain(action)), space), address);
    }
}

/// What an access to a region of this kind is traced as, if it counts.
pub fn step(position: u32, size: usize, action: Action, kind: Kind) -> Option<Step> {
    Some(Step::access(position, size, plain(action), space(kind)?))
}

pub fn private_step(position: u32, size: usize, action: Action) -> Step {
    Step::access(position, size, plain(action), counted::Space::Stack)
}

#[inline(always)]
fn plain(action: Action) -> counted::Action {
    if action.writes() { counted::Action::Write } else { counted::Action::Read }
}

#[inline(always)]
fn space(kind: Kind) -> Option<counted::Space> {
    match kind {
        Kind::Allocation | Kind::HostVisible | Kind::Global | Kind::Host => {
            Some(counted::Space::Global)
        }
        Kind::Heap => Some(counted::Space::Heap),
        Kind::Shared => Some(counted::Space::Shared),
        Kind::Constant | Kind::Guard => None,
    }
}

impl Launch<'_> {
    #[inline(always)]
    pub(super) fn counts_stack(&self) -> bool {
        self.recorder.as_ref().is_some_and(|recorder| recorder.has_stack)
    }

    pub(super) fn position_of_site(&self) -> u32 {
        self.position_of(Site::current().address).unwrap_or(0)
    }

    fn position_of(&self, return_address: usize) -> Option<u32> {
        self.job.library.code.as_ref()?.position(return_address)
    }

    pub(super) fn count_call(&self, return_address: usize) {
        let is_call = self.job.library.image.contains(&return_address);
        if let Some(position) = is_call.then(|| self.position_of(return_address)).flatten() {
            trace::push_call(position);
        }
    }

    #[inline(always)]
    pub(super) fn tally(&mut self, add: impl FnOnce(&mut Counts)) {
        if let Some(recorder) = &mut self.recorder {
            add(&mut recorder.counts);
        }
    }

    /// The current thread has stopped running. Its warp's traces are merged once no lane can go on.
    pub(super) fn park(&mut self) {
        let Some(recorder) = &mut self.recorder else { return };
        let (thread, state) = (self.current, self.threads[self.current].state);
        recorder.leave();
        if state != State::Ready && recorder.stop(thread, state == State::Paused) {
            self.merge(thread / 32, false);
        }
    }

    /// The current thread may be waiting for another, which may be one that is held back.
    #[inline(always)]
    pub(super) fn note_waiting(&mut self) {
        let warp = self.current / 32;
        if self.recorder.as_mut().is_some_and(|recorder| recorder.is_starved(warp)) {
            self.merge(warp, true);
        }
    }

    /// Counts what all threads have done up to a barrier.
    pub(super) fn count_barrier(&mut self) {
        if self.recorder.is_some() {
            self.tally(|counts| counts.barriers += 1);
            (0..self.warps.len()).for_each(|warp| self.merge(warp, true));
        }
    }

    fn merge(&mut self, warp: usize, is_forced: bool) {
        let Some(recorder) = &mut self.recorder else { return };
        let scene = profile::Scene { library: self.job.library, memory: self.job.memory };
        let freed = recorder.merge(warp, is_forced, &scene);
        for lane in super::warp::lanes(freed.reverse_bits()) {
            self.wake(warp * 32 + 31 - lane, 0);
        }
    }
}
