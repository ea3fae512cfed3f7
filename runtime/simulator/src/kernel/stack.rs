//! A thread's stack, charged as on a GPU: with the CUBIN's frames, and not with those of g++.

use std::collections::BTreeMap;

use super::hooks::Site;
use super::{counting, with};
use crate::profile::trace;

/// What a thread has on its stack beside the kernel's frames.
#[derive(Clone, Default)]
pub struct Taken {
    /// By its largest `alloca`.
    bytes: usize,
    /// The functions that it is in, each by an address in it.
    calls: Vec<usize>,
    /// How often it is in each of them.
    depths: BTreeMap<usize, usize>,
}

/// Checks one `alloca`, and gives its size back.
pub extern "C" fn take(size: usize) -> usize {
    with(|launch| {
        let left = launch.job.spare_stack;
        if size > left {
            launch
                .fail(format_args!("alloca of {size} bytes, where the stack limit leaves {left}"));
        }
        // Only a recursion shares the stack with it.
        if launch.job.kernel.recursion.is_none() {
            return;
        }
        launch.gather();
        let taken = &mut launch.threads[launch.current].taken;
        taken.bytes = taken.bytes.max(size);
    });
    size
}

pub extern "C" fn enter_function(return_address: usize) {
    counting::make_room();
    with(|launch| {
        launch.count_call(return_address);
        let Some(recursion) = launch.job.kernel.recursion else { return };
        launch.gather();
        let (function, taken) =
            (Site::current().address, &mut launch.threads[launch.current].taken);
        taken.calls.push(function);
        let depth = taken.depths.entry(function).or_default();
        *depth += 1;
        let (depth, each) = (*depth, recursion.least_bytes as usize);
        let left = launch.job.spare_stack - taken.bytes;
        if depth > 1 && depth * each > left {
            launch.fail(format_args!(
                "the thread's stack overflowed: {depth} recursive calls take {each} bytes each, \
                 where the stack limit leaves {left}; raise REX_STACK_SIZE"
            ));
        }
    });
}

pub extern "C" fn leave_function() {
    trace::leave_call();
    with(|launch| {
        let taken = &mut launch.threads[launch.current].taken;
        if let Some(function) = taken.calls.pop() {
            taken.depths.entry(function).and_modify(|depth| *depth -= 1);
        }
    });
}
