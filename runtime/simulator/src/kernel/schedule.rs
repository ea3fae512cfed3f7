//! Runs the threads of each block as coroutines.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::{Launch, State, hooks, warp, with};
use crate::fault;

/// A GPU thread has at most 512 KB. The rest is for g++'s larger frames and for reporting faults.
const STACK_BYTES: usize = 2 << 20;

/// Stacks of threads that have exited. A kernel that never waits uses one for all its threads.
static STACKS: Mutex<Vec<Reusable>> = Mutex::new(Vec::new());

struct Reusable(DefaultStack);

// SAFETY: an unused stack is plain memory.
unsafe impl Send for Reusable {}

/// The means by which the current thread returns to the scheduler.
static YIELDER: AtomicPtr<Yielder<(), ()>> = AtomicPtr::new(std::ptr::null_mut());

pub fn run_blocks(blocks: u64, threads: usize, entry: usize, arguments: &[u64]) {
    let mut stacks = STACKS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut coroutines: Vec<Option<Coroutine<(), (), ()>>> = (0..threads).map(|_| None).collect();
    let mut words = arguments.to_vec();
    words.resize(words.len().max(6).next_multiple_of(2), 0);
    let (start, count) = (words.as_ptr(), words.len());

    for sequence in 0..blocks {
        with(|launch| launch.start_block(sequence));
        while let Some(thread) = with(|launch| launch.next_thread()) {
            let coroutine = coroutines[thread].get_or_insert_with(|| {
                let stack = stacks.pop().map_or_else(new_stack, |stack| stack.0);
                with(|launch| launch.set_stack(stack.limit().get()..stack.base().get()));
                Coroutine::with_stack(stack, move |yielder: &Yielder<(), ()>, ()| {
                    YIELDER.store(std::ptr::from_ref(yielder).cast_mut(), Relaxed);
                    // SAFETY: `entry` is a kernel with these parameters, and `words` outlives it.
                    unsafe { call(entry, start, count) }
                })
            });
            if coroutine.resume(()) == CoroutineResult::Return(()) {
                stacks.extend(coroutines[thread].take().map(|done| Reusable(done.into_stack())));
                with(|launch| launch.exit_thread());
            }
        }
    }
}

fn new_stack() -> DefaultStack {
    DefaultStack::new(STACK_BYTES)
        .unwrap_or_else(|error| fault::stop(format_args!("cannot make a thread's stack: {error}")))
}

/// Lets other threads run, until something puts the current one in the ready queue. Returns the
/// result that was left for it.
pub fn suspend() -> u64 {
    let (site, yielder) = (hooks::Site::current(), YIELDER.load(Relaxed));
    with(|launch| {
        launch.settle_writes();
        launch.threads[launch.current].site = site;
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
        "mov r10, rsi",
        "2:",
        "cmp rdx, 6",
        "je 3f",
        "dec rdx",
        "push qword ptr [r10 + 8 * rdx]",
        "jmp 2b",
        "3:",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        "call rax",
        "leave",
        "ret",
    )
}

impl Launch<'_> {
    fn start_block(&mut self, sequence: u64) {
        self.sequence = sequence;
        hooks::set_block(self.job.geometry.grid.index(self.blocks.block(sequence)));
        if self.order.as_mut().is_some_and(|order| order.start_block(sequence).is_none()) {
            fault::stop(format_args!("kernel {} is too large for race mode", self.job.kernel.name));
        }
        let mut freed = 0;
        for thread in &mut self.threads {
            thread.state = State::Ready;
            freed += std::mem::take(&mut thread.freed_bytes);
        }
        self.residents.end_block(freed);
        self.live = self.threads.len();
        self.warps.clear();
        self.warps.extend(self.threads.chunks(32).map(|lanes| warp::Lanes::new(lanes.len())));
        self.ready.extend(0..self.live);
        self.shuffle();
        self.regions.spoil_shared(self.job.random);
    }

    pub(super) fn shuffle(&mut self) {
        self.job.random.shuffle(self.ready.make_contiguous());
    }

    /// Makes the next ready thread current. Returns `None` when the block is done.
    fn next_thread(&mut self) -> Option<usize> {
        let Some(next) = self.ready.pop_front() else {
            if self.live > 0 {
                self.deadlock();
            }
            return None;
        };
        self.current = next;
        self.stack = self.threads[next].stack.clone();
        hooks::set_thread(self.threads[next].index);
        Some(next)
    }

    fn set_stack(&mut self, stack: Range<usize>) {
        self.threads[self.current].stack = stack.clone();
        self.stack = stack;
    }

    pub(super) fn wake(&mut self, thread: usize, result: u64) {
        self.threads[thread].state = State::Ready;
        self.threads[thread].result = result;
        self.ready.push_back(thread);
    }

    fn exit_thread(&mut self) {
        self.settle_writes();
        self.threads[self.current].state = State::Exited;
        self.live -= 1;
        self.idle = 0;
        self.leave_warp();
        self.release_barrier();
    }
}
