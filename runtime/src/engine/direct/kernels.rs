//! Queues a kernel, with its data and its private copies.

use std::ops::Range;
use std::sync::LazyLock;

use super::table::Table;
use super::{Device, Direct, lookups};
use crate::construct::{Item, flag};
use crate::data::entries::{Entries, Slot, map_type};
use crate::data::storage::host_bytes;
use crate::engine::target::Target;
use crate::engine::{Grid, Resident, Watch};
use crate::observer::{self, Role};
use crate::program::image::traits;
use crate::report::stop;

/// Private copies up to this size share a block, and one transfer.
const MOST_PACKED_BYTES: usize = 1024;
/// With more items, sorting them costs less than comparing each pair.
const MOST_COMPARED: usize = 256;
/// That of a block.
const MOST_ALIGNMENT: usize = 256;

static WAITS_AT_ONCE: LazyLock<bool> =
    LazyLock::new(|| crate::program::registry::is_on("REX_SYNC"));

#[derive(Default)]
pub struct Arguments {
    values: Vec<u64>,
    /// Those of the values.
    addresses: Vec<usize>,
    /// From each list item to its copy.
    shifts: Vec<usize>,
}

impl Direct {
    pub(super) fn run(&self, target: Target, grid: Grid, entries: &Entries) -> bool {
        let mut device = self.device(target);
        let may_run = grid.stamp.is_none_or(|it| self.holds(it));
        may_run.then(|| device.map_and_start(target, grid, entries)).is_some()
    }

    #[inline(always)]
    pub(super) fn run_resident(&self, target: Target, grid: Grid, data: Resident) -> bool {
        let mut device = self.device(target);
        let may_run = grid.stamp.is_none_or(|it| self.holds(it)) && device.pass(target, data);
        may_run.then(|| device.start(target, grid)).is_some()
    }
}

impl Arguments {
    #[inline(always)]
    fn begin(&mut self) -> &mut Vec<u64> {
        // Kernels serve both engines, and libomptarget passes a pointer of its own first.
        self.values.clear();
        self.values.push(0);
        &mut self.values
    }
}

impl Device {
    /// Gives the parameters their values, if the data needs nothing else. Since nothing is unmapped
    /// before the kernel is queued, it needs no references.
    #[inline(always)]
    fn pass(&mut self, target: Target, Resident { items, attachments, slots }: Resident) -> bool {
        let Self { arguments, table, .. } = self;
        arguments.shifts.clear();
        for item in items {
            let Range { start, end } = item.storage.span();
            let found = lookups::find(target.number, start, || table.answer(start));
            let is_held = found.reaches(end) || item.flags & flag::IMPLICIT != 0;
            match found.mapped().filter(|_| is_held && item.flags & flag::ALWAYS == 0) {
                Some(address) => arguments.shifts.push(address.wrapping_sub(start)),
                None if start == end => arguments.shifts.push(0),
                None => return false,
            }
        }
        // A kernel reaches all the parts of a variable from one address.
        let stored = || items.iter().zip(&arguments.shifts).filter(|it| !it.0.storage.is_empty());
        let is_astray = |(part, shift): (&Item, &usize)| {
            part.storage.begin != part.base
                && stored().any(|(other, own)| other.base == part.base && own != shift)
        };
        if items.len() > MOST_COMPARED || stored().any(is_astray) {
            return false;
        }
        let shifts = std::mem::take(&mut arguments.shifts);
        let mut has_copies = false;
        arguments.begin().extend(slots.iter().map(|slot| match *slot {
            Slot::Value(value) => value,
            Slot::Within { item, base } => base.wrapping_add(shifts[item]) as u64,
            Slot::Copy { .. } => {
                has_copies = true;
                0
            }
        }));
        arguments.shifts = shifts;
        !has_copies && attachments.iter().all(|it| !table.needs_attaching(it))
    }

    fn map_and_start(&mut self, target: Target, grid: Grid, entries: &Entries) {
        let mut values = std::mem::take(self.arguments.begin());
        self.table.begin_launch();
        self.map(target, entries, &mut values);
        let has_copies = entries.iter().any(|entry| entry.has(map_type::PRIVATE));
        let copies = has_copies.then(|| self.send_private(target, entries, &mut values[1..]));
        self.arguments.values = values;
        self.start(target, grid);
        self.unmap(target, entries);
        self.table.end_launch();
        copies.into_iter().flatten().for_each(|block| _ = self.release(target, block));
    }

    #[inline(always)]
    fn start(&mut self, target: Target, grid: Grid) {
        let (function, stream) = (self.function(target, grid.kernel), self.streams.ready(target));
        if grid.kernel.has(traits::ALLOCATES) {
            let outcome = self.streams.lanes.take_heap(target);
            self.streams.check(target, outcome);
        }
        let Arguments { values, addresses, .. } = &mut self.arguments;
        if addresses.len() < values.len() || addresses[0] != values.as_ptr() as usize {
            *addresses = values.iter().map(|value| value as *const u64 as usize).collect();
        }
        let driver = &target.devices.driver;
        let [[x, y, z], [i, j, k]] =
            [grid.shape.grid, grid.shape.block].map(|it| it.map(|n| n as u32));
        let (shared, addresses) = (grid.shared_bytes as u32, addresses.as_ptr().cast());
        // SAFETY: there is a value for each parameter, and the generated code vouches for them.
        let call =
            || unsafe { (driver.launch)(function, x, y, z, i, j, k, shared, stream, addresses, 0) };
        let launch = |table: &mut Table| {
            let mut locate = |address| table.at(address).map(|it| it.translate(address));
            observer::locating(&mut locate, || driver.on_stream(target.gpu(), call))
        };
        let mut outcome = launch(&mut self.table);
        // The driver may need memory for the kernel's code or its stack.
        if outcome.is_err_and(|it| it.is_out_of_memory()) && self.trim(target) {
            outcome = launch(&mut self.table);
        }
        self.streams.recent.add(grid.kernel.number());
        self.streams.check(target, outcome);
        self.streams.progress().add();
        if *WAITS_AT_ONCE {
            self.streams.wait(target);
        }
    }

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
                self.streams.await_arrival(target, &entry.span);
                // It keeps the alignment that it has on the host.
                let alignment = 1 << (entry.span.start | MOST_ALIGNMENT).trailing_zeros();
                bytes.resize(bytes.len().next_multiple_of(alignment), 0);
                places.push(bytes.len());
                // SAFETY: the generated code vouches for its variables.
                let value = unsafe { host_bytes(entry.span.clone()) };
                self.expose_private(target, value);
                bytes.extend_from_slice(value);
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
