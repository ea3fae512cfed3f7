//! Runs the threads of each block.
//!
//! They run one after another on one stack, each to its end, until one needs the others. Only then
//! does the block keep its threads' states, and a stack for each that waits.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::atomic::INTERLEAVED_BLOCKS;
use super::context::{self, Context};
use super::state::ThreadIndex;
use super::{Dim, Launch, RUNNING, State, Thread, hooks, warp, with};
use crate::fault;
use crate::settings::SETTINGS;

/// The order of a block's threads: a seeded permutation, which each block enters at another place.
pub struct Turns {
    by_number: Vec<ThreadIndex>,
    /// The permutation, twice.
    order: Vec<ThreadIndex>,
    /// The part of it that is still to run, while no thread has needed the others.
    rest: Range<usize>,
}

impl Turns {
    pub fn new(Dim([width, height, depth]): Dim, random: Option<&mut Rng>) -> Self {
        let mut by_number = Vec::with_capacity((width * height * depth) as usize);
        for (z, y) in (0..depth).flat_map(|z| (0..height).map(move |y| (z, y))) {
            let first = by_number.len() as u32;
            by_number.extend((0..width).map(|x| [x, y, z, first + x]));
        }
        let mut order = Vec::with_capacity(2 * by_number.len());
        match random {
            None => order.extend_from_slice(&by_number),
            Some(random) if !SETTINGS.races => {
                order.extend_from_slice(&by_number);
                random.shuffle(&mut order);
            }
            // Race mode needs no luck with the order. Lanes that follow one another, up or down,
            // let the processor fetch their shadows ahead.
            Some(random) => {
                let mut warps = Vec::from_iter(by_number.chunks(32));
                random.shuffle(&mut warps);
                for lanes in warps {
                    let (start, (low, high)) =
                        (order.len(), lanes.split_at(random.usize(..lanes.len())));
                    order.extend_from_slice(high);
                    order.extend_from_slice(low);
                    if random.bool() {
                        order[start..].reverse();
                    }
                }
            }
        }
        order.extend_from_within(..);
        Self { by_number, order, rest: 0..0 }
    }
}

/// The arguments of [`context::switch`].
type Switch = Option<(*mut Context, *const Context)>;

#[inline(always)]
fn switch(choose: impl FnOnce(&mut Launch) -> Switch) {
    if let Some((from, to)) = with(choose) {
        // SAFETY: `choose` has made the context's thread current, so it is used only this once.
        unsafe { context::switch(from, to) };
    }
}

pub fn run_blocks() {
    let mut first = Context::default();
    switch(|launch| {
        launch.stack = launch.stacks.take();
        // SAFETY: no thread has the stack.
        first = unsafe { Context::new(&launch.stack, launch.runner) };
        launch.start_block().then_some((&raw mut launch.host, &raw const first))
    });
}

/// Runs the current thread, and those after it that begin on this stack.
#[inline(always)]
pub fn run_threads(kernel: impl Fn()) -> ! {
    loop {
        // What the next thread needs stays in registers, so that it starts before this one ends.
        let launch = RUNNING.load(Relaxed);
        // SAFETY: only a running launch starts threads, and it keeps their order as it is. As in
        // `with`, no loan of it lasts while the kernel runs.
        unsafe {
            let Launch { turns, state, .. } = &*launch;
            let (order, mut turn, state) = (turns.order.as_ptr(), turns.rest.start, *state);
            loop {
                kernel();
                let launch = &mut *launch;
                launch.settle_writes();
                if turn >= launch.turns.rest.end {
                    break;
                }
                let index = order.add(turn);
                turn += 1;
                (launch.turns.rest.start, launch.current) = (turn, (*index)[3] as usize);
                index.copy_to_nonoverlapping(state.thread.as_ptr(), 1);
            }
        }
        switch(|launch| Some((&raw mut launch.exited, launch.replace_thread()?)));
    }
}

/// Lets other threads run, until something puts the current one in the ready queue. Returns the
/// result that was left for it.
#[inline(always)]
pub fn suspend() -> u64 {
    switch(
        #[inline(always)]
        |launch| {
            launch.settle_writes();
            launch.grants.leave_stack();
            if launch.recorder.is_some() {
                launch.park();
            }
            let thread = &mut launch.threads[launch.current];
            thread.site = hooks::Site::current();
            Some((&raw mut thread.context, launch.next_thread()))
        },
    );
    with(|launch| {
        let thread = &launch.threads[launch.current];
        thread.site.restore();
        thread.result
    })
}

impl Launch<'_> {
    /// Makes the first thread of the next block current, if there is such a block.
    #[inline(never)]
    fn start_block(&mut self) -> bool {
        if let Some(recorder) = &mut self.recorder {
            recorder.end_block();
        }
        let sequence = self.started_blocks;
        if sequence == self.job.geometry.grid.count() {
            return false;
        }
        self.started_blocks += 1;
        self.state.set_block(self.job.geometry.grid.index(self.blocks.block(sequence)));
        if self.order.as_mut().is_some_and(|order| order.start_block(sequence).is_none()) {
            fault::stop(format_args!("kernel {} is too large for race mode", self.job.kernel.name));
        }
        self.residents.end_block();
        self.regions.spoil_shared(self.job.random);
        let count = self.turns.by_number.len();
        let first = self.first_turn();
        self.turns.rest = first + 1..first + count;
        (self.is_gathered, self.atomics) = (false, 0);
        self.interleaves =
            sequence < INTERLEAVED_BLOCKS || sequence.is_multiple_of(INTERLEAVED_BLOCKS);
        self.set_current(self.turns.order[first][3] as usize);
        if let Some(recorder) = &mut self.recorder {
            recorder.start_block();
            recorder.enter(self.current);
            self.gather();
        }
        true
    }

    #[inline(always)]
    fn set_current(&mut self, thread: usize) {
        self.current = thread;
        self.state.thread.set(self.turns.by_number[thread]);
    }

    /// Gives the block's threads their states, before anything looks at them.
    #[inline(always)]
    pub(super) fn gather(&mut self) {
        if !self.is_gathered {
            self.gather_threads();
        }
    }

    #[cold]
    fn gather_threads(&mut self) {
        self.is_gathered = true;
        let count = self.turns.by_number.len();
        self.threads.resize_with(count, Thread::default);
        self.warps.clear();
        self.warps.resize_with(count.div_ceil(32), warp::Lanes::default);
        let rest = &self.turns.order[std::mem::take(&mut self.turns.rest)];
        self.ready.extend(rest.iter().map(|index| index[3] as usize));
        for &thread in self.ready.iter().chain([&self.current]) {
            self.threads[thread].start();
            self.warps[thread / 32].live |= 1 << (thread % 32);
        }
        self.live = self.ready.len() + 1;
        self.threads[self.current].stack = self.stack.clone();
    }

    /// Queues the threads that a barrier has let go, which are all that are ready.
    pub(super) fn queue_all(&mut self) {
        let first = self.first_turn();
        let turns = &self.turns.order[first..][..self.threads.len()];
        let all = turns.iter().map(|index| index[3] as usize);
        self.ready.extend(all.filter(|&thread| self.threads[thread].state == State::Ready));
    }

    /// In a profile, warps run whole, so that their traces are merged while they are in the cache.
    fn first_turn(&mut self) -> usize {
        if self.recorder.is_some() { 0 } else { self.chance.usize(..self.turns.by_number.len()) }
    }

    /// Makes the next ready thread current, in place of one that keeps its stack.
    #[inline(always)]
    fn next_thread(&mut self) -> *const Context {
        let suspended = self.current;
        self.take_ready();
        let thread = &mut self.threads[self.current];
        if !thread.context.is_set() && self.current != suspended {
            thread.stack = self.stacks.take();
            // SAFETY: no other thread has the stack.
            thread.context = unsafe { Context::new(&thread.stack, self.runner) };
        }
        self.stack = thread.stack.clone();
        &raw const thread.context
    }

    #[inline(always)]
    fn take_ready(&mut self) {
        let Some(next) = self.ready.pop_front() else { self.deadlock() };
        self.set_current(next);
        if let Some(recorder) = &mut self.recorder {
            recorder.enter(next);
        }
    }

    /// The current thread has exited. Makes the next one current, and returns where to go on unless
    /// that begins on this stack.
    #[inline(never)]
    fn replace_thread(&mut self) -> Option<*const Context> {
        if self.is_gathered {
            self.exit_thread();
        }
        if self.live == 0 {
            if self.start_block() {
                return None;
            }
            self.stacks.give_back(self.stack.clone());
            return Some(&raw const self.host);
        }
        self.take_ready();
        let thread = &mut self.threads[self.current];
        if !thread.context.is_set() {
            thread.stack = self.stack.clone();
            return None;
        }
        self.stacks.give_back(std::mem::replace(&mut self.stack, thread.stack.clone()));
        Some(&raw const thread.context)
    }

    #[inline]
    pub(super) fn set_ready(&mut self, thread: usize, result: u64) {
        self.threads[thread].state = State::Ready;
        self.threads[thread].result = result;
        if let Some(recorder) = &mut self.recorder {
            recorder.resume(thread);
        }
    }

    /// Wakes a thread that has just run, while its stack is in the cache.
    #[inline]
    pub(super) fn wake(&mut self, thread: usize, result: u64) {
        self.set_ready(thread, result);
        self.ready.push_front(thread);
    }

    fn exit_thread(&mut self) {
        self.threads[self.current].state = State::Exited;
        self.live -= 1;
        self.idle = 0;
        self.leave_warp();
        self.park();
        self.release_barrier();
    }
}
