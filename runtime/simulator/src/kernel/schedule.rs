//! Runs the threads of each block.
//!
//! They run one after another on one coroutine, each to its end, until one needs the others. Only
//! then does the block keep its threads' states, and a coroutine for each that waits.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use corosensei::stack::{DefaultStack, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;

use super::state::ThreadIndex;
use super::{Dim, Launch, State, Thread, hooks, warp, with};
use crate::fault;

/// A GPU thread has at most 512 KB. The rest is for g++'s larger frames and for reporting faults.
const STACK_BYTES: usize = 2 << 20;

/// The stacks that no coroutine has.
static STACKS: Mutex<Vec<ThreadStack>> = Mutex::new(Vec::new());

struct ThreadStack {
    pages: DefaultStack,
    /// Stacks start at different places in a page, or all would want the same lines of the cache.
    offset: usize,
}

// SAFETY: an unused stack is plain memory.
unsafe impl Send for ThreadStack {}

// SAFETY: it is all but the first few bytes of a stack, and the offset keeps the alignment.
unsafe impl Stack for ThreadStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.pages.base().get() - self.offset).unwrap_or(self.pages.base())
    }

    fn limit(&self) -> StackPointer {
        self.pages.limit()
    }
}

impl ThreadStack {
    fn new(number: usize) -> Self {
        let pages = DefaultStack::new(STACK_BYTES).unwrap_or_else(|error| {
            fault::stop(format_args!("cannot make a thread's stack: {error}"))
        });
        Self { pages, offset: number * 7 % 53 * 64 }
    }
}

/// The means by which the current thread returns to the scheduler.
static YIELDER: AtomicPtr<Yielder<(), ()>> = AtomicPtr::new(std::ptr::null_mut());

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
        order.extend_from_slice(&by_number);
        if let Some(random) = random {
            random.shuffle(&mut order);
        }
        order.extend_from_within(..);
        Self { by_number, order, rest: 0..0 }
    }
}

pub fn run_blocks(entry: usize, arguments: &[u64]) {
    let mut stacks = STACKS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut coroutines: Vec<Option<Coroutine<(), (), (), ThreadStack>>> = Vec::new();
    let mut vacant: Vec<usize> = Vec::new();
    let mut words = arguments.to_vec();
    words.resize(words.len().max(6).next_multiple_of(2), 0);
    let (start, count) = (words.as_ptr(), words.len());

    while let Some(suspended) = with(|launch| launch.next_thread()) {
        let number = suspended.unwrap_or_else(|| {
            let number = vacant.pop().unwrap_or(coroutines.len());
            coroutines.resize_with(coroutines.len().max(number + 1), || None);
            let stack = stacks.pop().unwrap_or_else(|| ThreadStack::new(number));
            with(|launch| launch.start_coroutine(number, stack.limit().get()..stack.base().get()));
            let run = move |yielder: &Yielder<(), ()>, ()| {
                YIELDER.store(std::ptr::from_ref(yielder).cast_mut(), Relaxed);
                loop {
                    // SAFETY: `entry` is a kernel with these parameters, and `words` outlives it.
                    unsafe { call(entry, start, count) };
                    if !with(|launch| launch.replace_thread()) {
                        break;
                    }
                }
            };
            coroutines[number] = Some(Coroutine::with_stack(stack, run));
            number
        });
        let coroutine = &mut coroutines[number];
        if coroutine.as_mut().is_some_and(|it| it.resume(()) == CoroutineResult::Return(())) {
            stacks.extend(coroutine.take().map(Coroutine::into_stack));
            vacant.push(number);
        }
    }
}

/// Lets other threads run, until something puts the current one in the ready queue. Returns the
/// result that was left for it.
#[inline]
pub fn suspend() -> u64 {
    let (site, yielder) = (hooks::Site::current(), YIELDER.load(Relaxed));
    with(|launch| {
        launch.settle_writes();
        launch.grants.leave_stack();
        launch.threads[launch.current].site = site;
        launch.park();
    });
    // SAFETY: the pointer is to the current coroutine's yielder, on its own stack.
    if let Some(yielder) = unsafe { yielder.as_ref() } {
        yielder.suspend(());
    }
    YIELDER.store(yielder, Relaxed);
    site.restore();
    with(|launch| launch.threads[launch.current].result)
}

/// Calls `entry` with `count` integer arguments; `count` is even and at least 6.
#[unsafe(naked)]
unsafe extern "C" fn call(entry: usize, arguments: *const u64, count: usize) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "mov rax, rdi",
        "cmp rdx, 6",
        "je 3f",
        "2:",
        "movups xmm0, [rsi + 8 * rdx - 16]",
        "sub rsp, 16",
        "movaps [rsp], xmm0",
        "sub rdx, 2",
        "cmp rdx, 6",
        "jne 2b",
        "3:",
        "mov rdi, [rsi]",
        "mov rdx, [rsi + 16]",
        "mov rcx, [rsi + 24]",
        "mov r8, [rsi + 32]",
        "mov r9, [rsi + 40]",
        "mov rsi, [rsi + 8]",
        "call rax",
        "leave",
        "ret",
    )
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
        let first = if self.recorder.is_some() { 0 } else { self.job.random.usize(..count) };
        self.turns.rest = first + 1..first + count;
        self.is_gathered = false;
        self.set_current(self.turns.order[first]);
        if let Some(recorder) = &mut self.recorder {
            recorder.start_block();
            recorder.enter(self.current);
            self.gather();
        }
        true
    }

    #[inline(always)]
    fn set_current(&mut self, index: ThreadIndex) {
        self.current = index[3] as usize;
        self.state.thread.set(index);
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
        self.start_coroutine(self.coroutine, self.stack.clone());
    }

    /// The current thread runs on this coroutine.
    #[inline]
    fn start_coroutine(&mut self, number: usize, stack: Range<usize>) {
        if self.is_gathered {
            let thread = &mut self.threads[self.current];
            (thread.coroutine, thread.stack) = (Some(number), stack.clone());
        }
        (self.coroutine, self.stack) = (number, stack);
    }

    pub(super) fn shuffle(&mut self) {
        let ready = self.ready.make_contiguous();
        match self.recorder {
            // A warp's traces are merged while they are in the cache.
            Some(_) => ready.sort_unstable(),
            None => self.job.random.shuffle(ready),
        }
    }

    /// Makes the next ready thread current, and gives its coroutine if it has begun. Returns `None`
    /// when the launch is done.
    #[inline]
    fn next_thread(&mut self) -> Option<Option<usize>> {
        let Some(next) = self.ready.pop_front() else {
            if self.live > 0 {
                self.deadlock();
            }
            return self.start_block().then_some(None);
        };
        self.switch_to(next);
        let thread = &self.threads[next];
        if let Some(number) = thread.coroutine {
            (self.coroutine, self.stack) = (number, thread.stack.clone());
        }
        Some(thread.coroutine)
    }

    #[inline(always)]
    fn switch_to(&mut self, thread: usize) {
        self.set_current(self.turns.by_number[thread]);
        if let Some(recorder) = &mut self.recorder {
            recorder.enter(thread);
        }
    }

    /// The current thread has exited. Starts the next on its coroutine, unless that has its own.
    #[inline(always)]
    fn replace_thread(&mut self) -> bool {
        self.settle_writes();
        if let Some(turn) = self.turns.rest.next() {
            self.set_current(self.turns.order[turn]);
            return true;
        }
        self.replace_gathered_thread()
    }

    #[inline(never)]
    fn replace_gathered_thread(&mut self) -> bool {
        if self.is_gathered {
            self.exit_thread();
        }
        match self.ready.front() {
            None if self.live == 0 && self.started_blocks < self.job.geometry.grid.count() => {
                self.start_block()
            }
            Some(&next) if self.threads[next].coroutine.is_none() => {
                self.ready.pop_front();
                self.switch_to(next);
                self.start_coroutine(self.coroutine, self.stack.clone());
                true
            }
            _ => false,
        }
    }

    #[inline]
    fn set_ready(&mut self, thread: usize, result: u64) {
        self.threads[thread].state = State::Ready;
        self.threads[thread].result = result;
        if let Some(recorder) = &mut self.recorder {
            recorder.resume(thread);
        }
    }

    pub(super) fn wake(&mut self, thread: usize, result: u64) {
        self.set_ready(thread, result);
        self.ready.push_back(thread);
    }

    /// Wakes a thread that has just run, while its stack is in the cache.
    #[inline]
    pub(super) fn wake_first(&mut self, thread: usize, result: u64) {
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
