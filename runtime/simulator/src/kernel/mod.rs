//! Runs one kernel launch.

mod access;
mod atomic;
mod barrier;
mod call;
mod check;
mod context;
mod counting;
mod geometry;
mod heap;
mod hooks;
mod report;
mod schedule;
mod services;
pub mod signals;
mod stack;
mod state;
mod warp;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use fastrand::Rng;
use rex_cubin::Kernel;

pub use counting::pause;
pub use geometry::{Dim, Geometry};
pub use heap::Heap;
pub use warp::lanes;

use crate::library::Library;
use crate::memory::{Memory, Window};
use crate::profile::Recorder;
use crate::race::Order;
use crate::settings::SETTINGS;

/// What an operation has done to memory.
pub type Footprint = Vec<(Range<usize>, rex_profile::kernel::Action)>;

/// What to run, and what it may use.
pub struct Job<'a> {
    pub kernel: &'a Kernel,
    pub entry: usize,
    pub arguments: &'a [u64],
    pub geometry: Geometry,
    pub device: usize,
    pub library: &'a Library,
    pub memory: &'a mut Memory,
    pub heap: &'a mut Heap,
    /// What the stack limit leaves of a thread's stack, after the kernel's frames.
    pub spare_stack: usize,
    /// Each block's dynamic shared memory.
    pub dynamic_shared_bytes: u32,
    pub random: &'a mut Rng,
    pub footprint: Option<&'a mut Footprint>,
}

struct Launch<'a> {
    job: Job<'a>,
    runner: call::Runner,
    /// The job's, as many as the runner passes.
    arguments: Vec<u64>,
    state: &'a state::State,
    blocks: geometry::BlockOrder,
    /// The present one is the last of them.
    started_blocks: u64,
    turns: schedule::Turns,
    /// Decides the order of blocks and threads.
    chance: Rng,
    current: usize,
    /// The stack of the current thread.
    stack: Range<usize>,
    stacks: MutexGuard<'static, context::Stacks>,
    /// Where the host thread goes on when the launch ends.
    host: context::Context,
    /// Where a thread that has exited leaves its context, which is never used.
    exited: context::Context,
    /// Whether the next four fields describe this block. Until then they show none of its threads.
    is_gathered: bool,
    threads: Vec<Thread>,
    ready: VecDeque<usize>,
    /// How many threads of the block have not exited.
    live: usize,
    /// For each warp, the lanes that have not exited and those that wait in a collective.
    warps: Vec<warp::Lanes>,
    /// Whether its threads take turns at random atomics.
    interleaves: bool,
    /// Since its start or its last barrier.
    atomics: u64,
    /// Polls since anything last changed.
    idle: u32,
    printed: bool,
    barrier: barrier::Barriers,
    regions: access::Regions,
    grants: check::Grants,
    residents: heap::Residents,
    /// Present in race mode.
    order: Option<Order>,
    /// Present for a profile.
    recorder: Option<Box<Recorder>>,
}

#[derive(Clone, Default)]
struct Thread {
    state: State,
    /// Set once it has been suspended.
    context: context::Context,
    stack: Range<usize>,
    /// Where it last left kernel code, if it is suspended.
    site: hooks::Site,
    /// The outcome of the barrier or collective that it waited in.
    result: u64,
    patience: atomic::Patience,
    /// The heap that it has given back, and not taken again.
    freed_bytes: usize,
    taken: stack::Taken,
}

impl Thread {
    fn start(&mut self) {
        (self.state, self.context, self.stack) = (State::Ready, Default::default(), 0..0);
        self.freed_bytes = 0;
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    Ready,
    AtBarrier(barrier::Arrival),
    InCollective(warp::Arrival),
    /// Its trace is full.
    Paused,
    #[default]
    Exited,
}

/// The launch in progress. Only the host thread that holds the driver's lock follows it.
static RUNNING: AtomicPtr<Launch<'static>> = AtomicPtr::new(std::ptr::null_mut());

/// Lends out the launch in progress. `action` must neither switch threads nor call this again.
///
/// Outside a launch, kernels' libraries run only static constructors, which go unchecked.
#[inline(always)]
fn with<T: Default>(action: impl FnOnce(&mut Launch) -> T) -> T {
    // SAFETY: `run` keeps the launch alive and leaves it alone while the pointer is set, and each
    // loan ends before the next begins.
    match unsafe { RUNNING.load(Relaxed).as_mut() } {
        Some(launch) => action(launch),
        None => T::default(),
    }
}

/// Runs the kernel to its end, or stops the program. The caller holds the driver's lock.
pub fn run(job: Job) {
    let Geometry { grid, block } = job.geometry;
    let (runner, arguments) = call::prepare(job.arguments);
    let recorder = Recorder::start(&job);
    // SAFETY: the library has the variable, which only the running launch uses.
    let state = unsafe { &*(job.library.state as *const state::State) };
    state.start_launch(job.geometry, recorder.is_some() || job.kernel.recursion.is_some());
    hooks::set_shared_memory(job.library.shared.start);
    // Which block ends a reduction and how often a lock is tried show in a profile's counts.
    let mut chance = if recorder.is_some() { Rng::with_seed(0) } else { job.random.fork() };
    let mut launch = Launch {
        runner,
        arguments,
        state,
        blocks: geometry::BlockOrder::new(grid.count(), &mut chance),
        started_blocks: 0,
        turns: schedule::Turns::new(block, recorder.is_none().then_some(&mut chance)),
        chance,
        current: 0,
        stack: 0..0,
        stacks: context::stacks(),
        host: context::Context::default(),
        exited: context::Context::default(),
        is_gathered: false,
        threads: Vec::new(),
        ready: VecDeque::new(),
        live: 0,
        warps: Vec::new(),
        interleaves: false,
        atomics: 0,
        idle: 0,
        printed: false,
        barrier: barrier::Barriers::default(),
        regions: access::Regions::default(),
        grants: check::Grants::default(),
        residents: heap::Residents::new(
            job.geometry.resident_blocks(job.kernel, job.dynamic_shared_bytes) as usize,
        ),
        order: (SETTINGS.races || job.footprint.is_some())
            .then(|| Order::new(grid.count(), block.count() as usize)),
        recorder,
        job,
    };
    let _window = Window::open(0..0);
    let _signals = signals::Guard::enter();
    RUNNING.store((&raw mut launch).cast(), Relaxed);
    schedule::run_blocks();
    RUNNING.store(std::ptr::null_mut(), Relaxed);
    launch.grants.revoke_all();
    launch.report_footprint();
    launch.regions.end_launch();
    launch.job.memory.close_after_kernel();
    if let Some(recorder) = launch.recorder.take() {
        recorder.finish(&launch.job);
    }
    if launch.printed {
        // SAFETY: a null stream asks for all streams to be flushed.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}
