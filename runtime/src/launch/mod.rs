//! Launches a construct's kernel.
//!
//! The driver's launch displaces this code from the processor's caches each time. So the usual launch
//! takes one short path, and everything else is kept out of line.

pub mod demand;
pub mod geometry;
mod limits;
pub mod overlap;
pub mod scratch;
pub mod stack;

use crate::construct::{Construct, Item, Parameter, flag, read_value};
use crate::data::entries::{Entries, Phase, Slot};
use crate::data::routes;
use crate::engine::company::Company;
use crate::engine::target::Target;
use crate::engine::{Grid, Operation, Resident};
use crate::launch::geometry::rows::{self, Rows};
use crate::launch::geometry::{Limits, Resources, Shape};
use crate::launch::scratch::{Partial, Scratch};
use crate::observer::{self, Role};
use crate::program::image::{Kernel, traits};
use crate::program::registry::Devices;
use crate::report::stop;
use crate::trace;

/// Past this many runs, it pays to ask whether a strided item needs copying at all.
const MANY_RUNS: usize = 16;

/// The parameters that the runtime supplies.
#[derive(Default)]
struct Supplied {
    scratch: usize,
    is_ending: bool,
    room_bytes: usize,
    shared_bytes: usize,
    origin: [u64; 3],
    /// The iterations along each axis.
    trips: [u64; 3],
}

impl Target<'_> {
    /// Does what `present`, `always` and strided sections ask for before a launch.
    #[cold]
    pub fn prepare(self, items: &mut [Item], entries: &mut Entries) {
        self.refresh(items, entries);
        for item in items.iter_mut().filter(|item| item.storage.run_count() > MANY_RUNS) {
            if item.flags & flag::ALWAYS == 0 && self.mapped(item.storage.begin).is_some() {
                item.flags &= !(flag::TO | flag::FROM);
            }
        }
    }

    #[inline(always)]
    fn resources(self, kernel: &Kernel, team_budget: Option<u64>, limits: Limits) -> Resources {
        let gpu = self.gpu();
        const REGISTERS_PER_MULTIPROCESSOR: u32 = 65_536;
        let by_registers =
            REGISTERS_PER_MULTIPROCESSOR / kernel.registers().max(1).next_multiple_of(8);
        Resources {
            spmd: kernel.has(traits::SPMD),
            iteration_per_team: kernel.has(traits::ITERATION_PER_TEAM),
            covers: kernel.has(traits::COVERS),
            thread_limit: kernel.thread_limit().into(),
            multiprocessors: gpu.multiprocessors.into(),
            resident_threads: gpu.threads_per_multiprocessor.min(by_registers).into(),
            team_budget,
            limits,
        }
    }

    #[inline(always)]
    fn slot(self, parameter: &Parameter, items: &[Item], supplied: &Supplied) -> Slot {
        match *parameter {
            Parameter::Value(value) => Slot::Value(value),
            Parameter::Mapped(base) => within(items, base).unwrap_or_else(|| {
                Slot::Value(self.hand_over(base, section_begin(items, base)) as u64)
            }),
            Parameter::Beside { data, origin } => match within(items, data) {
                Some(Slot::Within { item, .. }) => Slot::Within { item, base: origin },
                _ => Slot::Value(self.hand_over(origin, data) as u64),
            },
            // SAFETY: the program keeps a mapped variable alive until its construct has run.
            Parameter::Current { address, bytes } => {
                Slot::Value(unsafe { read_value(address, bytes) })
            }
            Parameter::Copy { base, begin, bytes } => Slot::Copy { base, begin, bytes },
            Parameter::Kept(_) => stop("the runtime was called for a stage outside its region"),
            Parameter::DeviceNumber => Slot::Value(self.number as u64),
            Parameter::Origin(axis) => Slot::Value(supplied.origin[axis]),
            Parameter::Window(axis) => {
                let first = supplied.origin[axis];
                let end = first + (supplied.trips[axis] - first).min(u32::MAX.into());
                Slot::Value(end << 32 | u64::from(first as u32))
            }
            Parameter::Scratch => Slot::Value(supplied.scratch as u64),
            Parameter::Ending => Slot::Value(supplied.is_ending.into()),
            Parameter::Room => Slot::Value(supplied.room_bytes as u64),
            Parameter::Present(base) => within(items, base)
                .unwrap_or_else(|| Slot::Value(self.mapped(base).unwrap_or(0) as u64)),
        }
    }
}

/// The list item that holds an address: the one with that base, or else any.
#[inline(always)]
pub fn within(items: &[Item], base: usize) -> Option<Slot> {
    #[cold]
    fn around(items: &[Item], base: usize) -> Option<usize> {
        items.iter().position(|it| !it.storage.is_empty() && it.storage.span().contains(&base))
    }
    let own = items.iter().position(|item| item.base == base && !item.storage.is_empty());
    let item = own.or_else(|| if items.is_empty() { None } else { around(items, base) })?;
    Some(Slot::Within { item, base })
}

/// Where to look for the device copy of an address that no list item holds.
#[inline(always)]
pub fn section_begin(items: &[Item], base: usize) -> usize {
    let section = items.iter().find(|item| item.base == base && item.storage.begin != 0);
    section.map_or(base, |item| item.storage.begin)
}

impl Construct {
    /// It fails, and can be tried again, if components have been left out that need work after all.
    #[inline(never)]
    pub fn launch(&mut self, devices: &Devices, number: i32, kernel: &Kernel) -> bool {
        if kernel.has(traits::REPOINTS) {
            routes::distrust_pointers();
        }
        let target = Target { devices, number, site: &self.site };
        self.given.iter().for_each(|&address| target.expose(address));
        let asks_more = |item: &Item| {
            item.flags & (flag::PRESENT | flag::ALWAYS) != 0 || item.storage.whole().is_none()
        };
        let are_plain = !self.items.iter().any(asks_more);
        if !are_plain {
            target.check_present(&self.items);
        }
        let mut counted = self.counted_from.iter().flat_map(|span| span.clone().step_by(4));
        self.needs_general = self.needs_general || counted.any(|it| target.mapped(it).is_some());
        let needs_apart = kernel.has(traits::ALONE_UNLESS_APART);
        if !self.claims.is_empty() && (needs_apart || !self.needs_general) {
            let Self { claims, parameters, items, entries, .. } = self;
            let overlaps = !overlap::are_apart(target, claims, parameters, items, entries);
            self.needs_general |= overlaps;
            self.request.is_alone |= overlaps && needs_apart;
        }
        let kernel = if self.needs_general { kernel.general().unwrap_or(kernel) } else { kernel };
        let mut supplied = Supplied::default();
        let mut limits = limits::apply(target, kernel, &mut self.request);
        let allocates = kernel.has(traits::ALLOCATES);
        if allocates || kernel.has(traits::DEEP) {
            let placement = demand::place(target, kernel, self);
            (supplied.room_bytes, limits.heap) = (placement.room_bytes, placement.heap);
            supplied.shared_bytes = placement.shared_bytes;
        }
        // The estimates have read through the host's addresses, which are no longer needed.
        let stamp = self.components.settled.stamp();
        if stamp.is_none() {
            self.claims.iter().for_each(|claim| claim.spare_lookup(&mut self.parameters));
        }
        // Each team has a cost, so those that the device holds at once are enough.
        let have_costs = self.reduces || allocates || self.request.wants_large_blocks;
        // A scan is quick only with a thread for each iteration.
        let scans = self.partials.iter().any(Partial::is_scan);
        self.request.wants_large_blocks |= scans;
        self.request.reduces = self.reduces;
        let budget = (have_costs && !scans).then(|| {
            // The heap is charged by the thread, so a kernel that uses it keeps them all.
            let each = devices.gpus[number as usize].iterations_per_thread.filter(|_| !allocates);
            scratch::team_budget(&self.partials).min(self.request.teams_worth_starting(each))
        });
        let mut resources = target.resources(kernel, budget, limits);
        resources.covers &= !self.needs_general || self.counted_from.is_empty();
        let shape = if kernel.has(traits::ROWS) {
            let rows = Rows {
                are_together: kernel.has(traits::ROWS_TOGETHER),
                are_adjacent: kernel.has(traits::ROWS_ADJACENT),
                are_narrow: kernel.has(traits::ROWS_CHECKED) && self.needs_general,
            };
            rows::choose(rows, &self.request, &resources)
        } else {
            geometry::choose(&self.request, &resources)
        };
        let mut most_teams = u64::MAX;
        if kernel.has(traits::WINDOWS) {
            most_teams = resources.most_teams(shape.block);
            for (axis, &trips) in self.request.trips().iter().enumerate() {
                supplied.trips[axis] = trips;
                self.parameters.push(Parameter::Window(axis));
            }
        }
        let is_written =
            |item: &Item| item.flags & flag::UNWRITTEN == 0 && !item.storage.is_empty();
        // The data stays on the device until the last of several grids has ended, or in company.
        let holds = !shape.is_one_grid(most_teams)
            || self.partials.iter().any(Partial::needs_second_launch)
            || devices.engine.company(number).is_some_and(Company::is_shared)
                && self.items.iter().any(is_written);
        if holds && stamp.is_some() {
            return false;
        }
        trace::launch(target, kernel, (&shape, most_teams), supplied.room_bytes, &self.items);
        if stamp.is_some() {
            trace::detail(|| self.components.settled.summary());
        }
        if !are_plain {
            target.prepare(&mut self.items, &mut self.entries);
        }
        if self.reduces || holds {
            self.launch_in_steps(devices, number, kernel, (shape, most_teams), supplied, holds)
        } else {
            self.launch_grid(devices, number, kernel, &shape, &supplied)
        }
    }

    /// A launch that needs scratch memory, or that `holds` its data by references of its own.
    #[inline(never)]
    fn launch_in_steps(
        &mut self,
        devices: &Devices,
        number: i32,
        kernel: &Kernel,
        (shape, most_teams): (Shape, u64),
        mut supplied: Supplied,
        holds: bool,
    ) -> bool {
        let scratch = self.reduces.then(|| {
            let target = Target { devices, number, site: &self.site };
            let take = || Scratch::take(target, &self.partials, shape.grid.iter().product());
            observer::serving(Role::Scratch, take).unwrap_or_else(|| {
                stop(format_args!("{}: no device memory for a reduction", self.site))
            })
        });
        supplied.scratch = scratch.as_ref().map_or(0, |scratch| scratch.address);

        let mut release = holds.then(Entries::default);
        if let Some(release) = &mut release {
            self.restore_trimmed();
            self.entries.mapping(Phase::Launch, &self.items, &self.attachments, &[]);
            Target { devices, number, site: &self.site }.call(Operation::Map, &mut self.entries);
            release.mapping(Phase::Launch, &self.items, &[], &[]);
            // They are copied back once, at the end.
            self.items.iter_mut().for_each(|item| item.flags &= !flag::ALWAYS);
        }
        let mut has_launched = true;
        for (origin, grid) in shape.launches(most_teams) {
            supplied.origin = origin;
            has_launched &= self.launch_grid(devices, number, kernel, &grid, &supplied);
        }
        if self.partials.iter().any(Partial::needs_second_launch) {
            supplied.is_ending = true;
            self.launch_grid(devices, number, kernel, &shape, &supplied);
        }
        if let Some(release) = &mut release {
            Target { devices, number, site: &self.site }.call(Operation::Unmap, release);
        }
        if let Some(scratch) = scratch {
            scratch.give_back();
        }
        has_launched
    }

    #[inline(never)]
    fn launch_grid(
        &mut self,
        devices: &Devices,
        number: i32,
        kernel: &Kernel,
        shape: &Shape,
        supplied: &Supplied,
    ) -> bool {
        let target = Target { devices, number, site: &self.site };
        let (items, entries) = (&self.items, &mut self.entries);
        self.slots.clear();
        self.slots.extend(self.parameters.iter().map(|it| target.slot(it, items, supplied)));
        let (shared_bytes, stamp) = (supplied.shared_bytes, self.components.settled.stamp());
        let grid = Grid { kernel, shape, shared_bytes, stamp };
        let data = Resident { items, attachments: &self.attachments, slots: &self.slots };
        devices.engine.watch().is_some_and(|watch| watch.launch(target, grid, data)) || {
            entries.mapping(Phase::Launch, items, &self.attachments, &self.slots);
            devices.engine.launch(target, grid, entries)
        }
    }
}
