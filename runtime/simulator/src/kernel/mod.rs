//! Runs one kernel launch.

mod access;
mod atomic;
mod barrier;
mod geometry;
mod heap;
mod hooks;
mod report;
mod schedule;
mod services;
pub mod signals;
mod stack;
mod warp;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use fastrand::Rng;
use rex_cubin::Kernel;

pub use geometry::{Dim, Geometry};
pub use heap::Heap;
pub use hooks::register_indices;

use crate::library::Library;
use crate::memory::Memory;
use crate::race::Order;
use crate::settings::SETTINGS;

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
    pub random: &'a mut Rng,
}

struct Launch<'a> {
    job: Job<'a>,
    blocks: geometry::BlockOrder,
    /// How many blocks ran before the present one.
    sequence: u64,
    threads: Vec<Thread>,
    ready: VecDeque<usize>,
    /// How many threads of the block have not exited.
    live: usize,
    current: usize,
    /// The stack of the current thread.
    stack: Range<usize>,
    /// Polls since anything last changed.
    idle: u32,
    printed: bool,
    barrier: barrier::Barriers,
    /// For each warp, the lanes that have not exited and those that wait in a collective.
    warps: Vec<warp::Lanes>,
    regions: access::Regions,
    residents: heap::Residents,
    /// Present in race mode.
    order: Option<Order>,
}

#[derive(Clone, Default)]
struct Thread {
    index: Dim,
    state: State,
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

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ready,
    AtBarrier(barrier::Arrival),
    InCollective(warp::Arrival),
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
    unsafe { RUNNING.load(Relaxed).as_mut() }.map_or_else(T::default, action)
}

/// Runs the kernel to its end, or stops the program. The caller holds the driver's lock.
pub fn run(job: Job) {
    let Geometry { grid, block } = job.geometry;
    let count = block.count() as usize;
    let (entry, arguments) = (job.entry, job.arguments);
    hooks::start_launch(job.geometry, job.library.shared.start);
    let mut launch = Launch {
        blocks: geometry::BlockOrder::new(grid.count(), job.random),
        sequence: 0,
        threads: (0..count as u64)
            .map(|linear| Thread { index: block.index(linear), ..Thread::default() })
            .collect(),
        ready: VecDeque::with_capacity(count),
        live: 0,
        current: 0,
        stack: 0..0,
        idle: 0,
        printed: false,
        barrier: barrier::Barriers::default(),
        warps: Vec::new(),
        regions: access::Regions::default(),
        residents: heap::Residents::new(job.geometry.resident_blocks(job.kernel) as usize),
        order: SETTINGS.races.then(|| Order::new(count)),
        job,
    };
    let _window = launch.job.memory.open_for_kernel();
    let _signals = signals::Guard::enter();
    RUNNING.store((&raw mut launch).cast(), Relaxed);
    schedule::run_blocks(grid.count(), count, entry, arguments);
    RUNNING.store(std::ptr::null_mut(), Relaxed);
    if launch.printed {
        // SAFETY: a null stream asks for all streams to be flushed.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}
