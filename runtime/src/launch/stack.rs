//! Each thread's stack: for a kernel's frames, its recursive calls, and its private arrays.
//!
//! The kernel takes its room for arrays with one `alloca`, and puts on the heap whatever does not fit
//! in it. So a wrong estimate costs only time, but the room must never pass the context's stack limit.

use std::sync::{LazyLock, Mutex};

use crate::engine::cuda::Limit;
use crate::engine::target::Target;
use crate::launch::geometry::{LARGE_BLOCK, Request};
use crate::program::image::{Kernel, traits};
use crate::program::registry::{self, lock};
use crate::report::{stop, warn};

/// For the frames of `malloc` and `printf`, which a CUBIN does not count, and for alignment.
const MARGIN_BYTES: usize = 2048;
/// The room of a kernel that cannot have all that it wants. Its small arrays still fit.
const SMALL_BYTES: usize = 8192;
/// The driver sets the room aside for every thread that the device can hold, and keeps it. This is
/// the part of the device's memory that it may take for that.
const MEMORY_DIVISOR: usize = 4;
/// The driver is left to make room for frames of up to this size, when it launches their kernel.
pub const USUAL_FRAME_BYTES: u32 = 16 << 10;
/// What a kernel that recurses gets: room for so many levels, and at least so many bytes.
const RECURSION_LEVELS: usize = 256;
const RECURSION_BYTES: usize = 16 << 10;

static MOST_BYTES: LazyLock<Option<usize>> =
    LazyLock::new(|| registry::size_setting("REX_PRIVATE_SIZE"));
static CALL_BYTES: LazyLock<Option<usize>> =
    LazyLock::new(|| registry::size_setting("REX_STACK_SIZE"));

/// Raises the stack limit for a launch whose arrays want so many bytes, and gives their room.
pub fn reserve(target: Target, kernel: &Kernel, wanted: usize, request: &Request) -> usize {
    let gpu = &target.devices.gpus[target.number as usize];
    let threads = gpu.multiprocessors as usize * gpu.threads_per_multiprocessor as usize;
    let share = gpu.memory_bytes / MEMORY_DIVISOR / threads;
    let frame = kernel.frame_bytes();
    if kernel.has(traits::DEEP) && raise(target, frame, None) < frame {
        stop(format_args!(
            "{}: each thread needs {frame} bytes of stack, and device {} has no room to give that \
             to the {threads} threads that it can hold; make the region's local arrays smaller",
            target.site, target.number
        ));
    }
    let others = frame + MARGIN_BYTES + recursion(target, kernel, share.saturating_sub(frame));
    if wanted == 0 {
        return 0;
    }
    // For a few threads, the heap is better than memory set aside for all that there could be.
    let are_few = match kernel.has(traits::SPMD) {
        true => kernel.has(traits::ONE_TEAM) && kernel.has(traits::ONE_THREAD),
        false => request.iterations().is_some_and(|count| count < LARGE_BLOCK),
    };
    let most = if are_few { SMALL_BYTES } else { share.saturating_sub(frame).max(SMALL_BYTES) };
    let most = MOST_BYTES.unwrap_or(most);
    let asked = if wanted <= most { wanted } else { most.min(SMALL_BYTES) };
    let refusal = "so private arrays go on its heap, which is slow";
    raise(target, others + asked, Some(refusal)).saturating_sub(others).min(asked) / 16 * 16
}

/// Raises the limit for a kernel's recursive calls, and gives the bytes that they get.
fn recursion(target: Target, kernel: &Kernel, most: usize) -> usize {
    let Some(level) = kernel.recursion_bytes() else { return 0 };
    let others = kernel.frame_bytes() + MARGIN_BYTES;
    let given = CALL_BYTES.map(|bytes| (bytes, "so it has refused REX_STACK_SIZE"));
    let usual = (level * RECURSION_LEVELS).min(most).max(RECURSION_BYTES);
    let mut choices = given.into_iter().chain([(usual, "so recursive calls may overflow it")]);
    let is_granted = |&(bytes, refusal): &(usize, &str)| {
        let limit = others.saturating_add(bytes);
        raise(target, limit, Some(refusal)) >= limit
    };
    choices.find(is_granted).map_or(0, |(bytes, _)| bytes)
}

/// Gives the stack limit, once it is as near to `bytes` as it can be. With a `refusal`, the program
/// goes on without them, and says what follows from that.
fn raise(target: Target, bytes: usize, refusal: Option<&str>) -> usize {
    /// Each device, with a limit that it has refused.
    static REFUSED: Mutex<Vec<(i32, usize)>> = Mutex::new(Vec::new());
    let (driver, gpu) = (&target.devices.driver, target.gpu());
    // The program's own CUDA code may have changed it since the last launch.
    let limit = || driver.limit(gpu, Limit::Stack).unwrap_or(0);
    let before = limit();
    if before >= bytes {
        return before;
    }
    let mut refused = lock(&REFUSED);
    let is_hopeless = |&(device, least): &(i32, usize)| device == target.number && least <= bytes;
    if refusal.is_some() && refused.iter().any(is_hopeless) {
        return before;
    }
    let raise = || driver.raise_stack_limit(gpu, bytes);
    let outcome = raise().or_else(|error| if target.trim() { raise() } else { Err(error) });
    let after = limit();
    if let Some(refusal) = refusal.filter(|_| outcome.is_err() || after < bytes) {
        refused.push((target.number, bytes));
        warn(format_args!(
            "{}: device {} has no room for {bytes} bytes of stack for each thread, {refusal}",
            target.site, target.number
        ));
    }
    after
}
