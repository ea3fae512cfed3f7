//! What the threads of a launch need of the stack and the heap, as far as the host can tell.

use std::sync::LazyLock;

use crate::construct::{Construct, Parameter, read_integer};
use crate::data::device_addresses;
use crate::engine::cuda::{Driver, Gpu, Limit};
use crate::engine::target::Target;
use crate::host::claims;
use crate::launch::geometry::Heap;
use crate::launch::stack;
use crate::program::image::{Image, Kernel, traits};
use crate::program::registry;
use crate::report::warn;

static HEAP_BYTES: LazyLock<usize> =
    LazyLock::new(|| registry::size_setting("REX_HEAP_SIZE").unwrap_or(1 << 30));

/// Sizes the heap, if an image's kernels use it. Its first use fixes it.
pub fn size_heap(driver: &Driver, gpu: &Gpu, image: &Image) {
    if image.kernels().any(|(_, kernel)| kernel.has(traits::ALLOCATES))
        && driver.limit(gpu, Limit::Heap).ok() != Some(*HEAP_BYTES)
        && let Err(error) = driver.set(gpu, Limit::Heap, *HEAP_BYTES)
    {
        warn(format_args!("the CUDA driver refused REX_HEAP_SIZE={} ({error})", *HEAP_BYTES));
    }
}

/// What each thread is taken to allocate, where only the CUBIN shows that it does.
const UNSEEN_BYTES: f64 = 16384.0;

/// The shared memory that a block can have on any device, without asking for more.
const BLOCK_SHARED_BYTES: usize = 48 << 10;
/// The room of a team that cannot have all that it wants. Its small arrays still fit, and a
/// multiprocessor still holds many such teams.
const SMALL_SHARED_BYTES: usize = 16 << 10;

/// `struct rex_demand`.
#[repr(C)]
#[derive(Default)]
pub struct Demand {
    room: f64,
    thread: f64,
    team: f64,
    shared: f64,
}

/// Where a launch's memory is.
#[derive(Default)]
pub struct Placement {
    /// For each thread's arrays, on the stack.
    pub room_bytes: usize,
    /// For each team's arrays, in dynamic shared memory.
    pub shared_bytes: usize,
    pub heap: Option<Heap>,
}

/// Makes room on the stack, and finds what is left for the heap.
#[inline(never)]
pub fn place(target: Target, kernel: &Kernel, construct: &Construct) -> Placement {
    let mut demand = Demand { thread: UNSEEN_BYTES, ..Demand::default() };
    if let Some(estimate) = kernel.estimate() {
        // SAFETY: the function only hands the construct back to the runtime.
        unsafe { estimate(std::ptr::from_ref(construct).cast(), &mut demand) };
    }
    let [wanted, thread, team, shared] = [demand.room, demand.thread, demand.team, demand.shared]
        .map(|bytes| (bytes as usize).min(1 << 40));
    // It would only keep a multiprocessor from holding its full number of one-thread teams.
    let is_of_use = !kernel.has(traits::ONE_THREAD);
    let shared_bytes = if is_of_use { team_room(shared, kernel.shared_bytes()) } else { 0 };
    let team = if shared_bytes < shared { team } else { team.saturating_sub(shared) };
    let wanted = wanted.next_multiple_of(16);
    let room_bytes = stack::reserve(target, kernel, wanted, &construct.request);
    let thread =
        if room_bytes < wanted { thread.max(wanted) } else { thread.saturating_sub(wanted) };
    // An estimate that is too much for one thread must be wrong, if the kernel can run at all. Half
    // of the heap is left for the allocator's own losses.
    let heap = (kernel.has(traits::ALLOCATES) && (1..=*HEAP_BYTES).contains(&(thread + team)))
        .then(|| Heap {
            bytes: *HEAP_BYTES as u64 / 2,
            for_thread: thread as u64,
            for_team: team as u64,
        });
    Placement { room_bytes, shared_bytes, heap }
}

/// The dynamic shared memory of a block that wants so many bytes, beside those in fixed places.
fn team_room(wanted: usize, fixed: usize) -> usize {
    let left = BLOCK_SHARED_BYTES.saturating_sub(fixed.next_multiple_of(16));
    if wanted <= left { wanted.next_multiple_of(16) } else { left.min(SMALL_SHARED_BYTES) }
}

/// The host's value of an integer in the variable that a parameter stands for, or else 0.
///
/// # Safety
/// The variable has an integer of that size at that offset.
pub unsafe fn parameter(parameter: &Parameter, offset: usize, bytes: usize) -> i64 {
    let address = match *parameter {
        Parameter::Value(ref value) if offset == 0 => std::ptr::from_ref(value) as usize,
        Parameter::Current { address, .. } => address,
        Parameter::Mapped(base) | Parameter::Copy { base, .. }
            if !device_addresses::is_held(base) =>
        {
            base
        }
        _ => 0,
    };
    claims::before_reading(|| address + offset..address + offset + bytes);
    // SAFETY: the caller's promise. A variable lives until its construct has run.
    if address == 0 { 0 } else { unsafe { read_integer(address + offset, bytes) } }
}
