//! A thread's stack, charged as on a GPU: with the CUBIN's frames, and not with those of g++.

use super::hooks::Site;
use super::{counting, with};
use crate::profile::trace;

/// What a thread has on its stack beside the kernel's frames.
#[derive(Clone, Default)]
pub struct Taken {
    /// By its largest `alloca`.
    bytes: usize,
    /// The functions that it has called, each by an address in it, and how often it is in each.
    depths: Vec<(usize, usize)>,
    /// Those that it is in, by their places in that list.
    calls: Vec<usize>,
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

/// Its stub in `rex_sim_checks.h` passes what that of a check does.
#[unsafe(export_name = "__rex_sim_enter_function")]
extern "C" fn enter_function(return_address: usize, _check: usize, site: Site) {
    site.restore();
    counting::make_room();
    with(|launch| {
        launch.count_call(return_address);
        let Some(recursion) = launch.job.kernel.recursion else { return };
        launch.gather();
        let (function, taken) =
            (Site::current().address, &mut launch.threads[launch.current].taken);
        let known = taken.depths.iter().position(|&(address, _)| address == function);
        let index = known.unwrap_or(taken.depths.len());
        taken.depths.extend(known.is_none().then_some((function, 0)));
        taken.calls.push(index);
        let depth = &mut taken.depths[index].1;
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

#[unsafe(export_name = "__rex_sim_leave_function")]
extern "C" fn leave_function() {
    trace::leave_call();
    with(|launch| {
        let taken = &mut launch.threads[launch.current].taken;
        if let Some(index) = taken.calls.pop() {
            taken.depths[index].1 -= 1;
        }
    });
}
