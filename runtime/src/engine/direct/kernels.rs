//! Queues a kernel, with its data and its private copies.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use super::{Device, Direct};
use crate::data::entries::{Entries, map_type};
use crate::data::storage::host_bytes;
use crate::engine::Grid;
use crate::engine::target::Target;
use crate::observer::{self, Role};
use crate::report::stop;

/// Private copies up to this size share a block, and one transfer.
const MOST_PACKED_BYTES: usize = 1024;
/// That of a block.
const MOST_ALIGNMENT: usize = 256;

static WAITS_AT_ONCE: LazyLock<bool> =
    LazyLock::new(|| crate::program::registry::is_on("REX_SYNC"));

#[derive(Default)]
struct Arguments {
    values: Vec<u64>,
    addresses: Vec<*const u64>,
}

thread_local! {
    /// It has no destructor, as those of static objects run later and may have constructs.
    static ARGUMENTS: ManuallyDrop<Cell<Option<Box<Arguments>>>> =
        const { ManuallyDrop::new(Cell::new(None)) };
}

impl Direct {
    pub(super) fn run(&self, target: Target, grid: Grid, entries: &Entries) {
        let mut arguments = ARGUMENTS.with(|it| it.take()).unwrap_or_default();
        let Arguments { values, addresses } = &mut *arguments;
        // Kernels serve both engines, and libomptarget passes a pointer of its own first.
        values.clear();
        values.push(0);

        let mut device = self.device(target);
        let (function, stream) = (device.function(target, grid.kernel), device.stream.handle);
        device.map(target, entries, values);
        let has_copies = entries.iter().any(|entry| entry.has(map_type::PRIVATE));
        let copies = has_copies.then(|| device.send_private(target, entries, &mut values[1..]));
        // Other threads may queue work meanwhile. The entries' references keep their storage.
        drop(device);

        addresses.clear();
        addresses.extend(values.iter().map(|value| value as *const u64));
        let driver = &target.devices.driver;
        let [[x, y, z], [i, j, k]] =
            [grid.shape.grid, grid.shape.block].map(|it| it.map(|n| n as u32));
        let (shared, addresses) = (grid.shared_bytes as u32, addresses.as_ptr());
        // SAFETY: there is a value for each parameter, and the generated code vouches for them.
        let call =
            || unsafe { (driver.launch)(function, x, y, z, i, j, k, shared, stream, addresses, 0) };
        let mut outcome = driver.on_stream(target.gpu(), call);
        // The driver may need memory for the kernel's code or its stack.
        if outcome.is_err_and(|it| it.is_out_of_memory()) && target.trim() {
            outcome = driver.on_stream(target.gpu(), call);
        }

        let mut device = self.device(target);
        device.stream.recent.add(grid.kernel.number());
        if let Err(error) = outcome {
            device.stream.recent.fail(target, error);
        }
        device.stream.progress.add();
        if *WAITS_AT_ONCE {
            device.stream.wait(target);
        }
        device.unmap(target, entries);
        copies.into_iter().flatten().for_each(|block| _ = device.release(target, block));
        ARGUMENTS.with(|it| it.set(Some(arguments)));
    }
}

impl Device {
    /// Makes the parameters of private copies lead to the device, and gives the blocks of those.
    #[inline(never)]
    fn send_private(
        &mut self,
        target: Target,
        entries: &Entries,
        values: &mut [u64],
    ) -> Vec<usize> {
        let parameters = entries.iter().filter(|entry| entry.has(map_type::PARAMETER)).zip(values);
        let (small, large): (Vec<_>, Vec<_>) = parameters
            .filter(|(entry, _)| entry.has(map_type::PRIVATE))
            .partition(|(entry, _)| entry.span.len() <= MOST_PACKED_BYTES);
        let groups = large.into_iter().map(|copy| vec![copy]).chain([small]);
        let send = |group: Vec<(crate::data::entries::Entry, &mut u64)>| {
            let (mut bytes, mut places) = (Vec::new(), Vec::new());
            for (entry, _) in &group {
                self.stream.await_arrival(target, &entry.span);
                // It keeps the alignment that it has on the host.
                let alignment = 1 << (entry.span.start | MOST_ALIGNMENT).trailing_zeros();
                bytes.resize(bytes.len().next_multiple_of(alignment), 0);
                places.push(bytes.len());
                // SAFETY: the generated code vouches for its variables.
                bytes.extend_from_slice(unsafe { host_bytes(entry.span.clone()) });
            }
            let Some(block) = self.take(target, bytes.len()) else {
                stop(format_args!("{}: no device memory for a firstprivate variable", target.site));
            };
            self.upload(target, block, &bytes);
            for ((entry, value), place) in group.into_iter().zip(places) {
                *value =
                    (block + place).wrapping_add(entry.base.wrapping_sub(entry.span.start)) as u64;
            }
            block
        };
        observer::serving(Role::PrivateCopy, || {
            groups.filter(|it| !it.is_empty()).map(send).collect()
        })
    }
}
