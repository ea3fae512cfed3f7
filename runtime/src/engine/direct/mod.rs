//! The engine that talks to the CUDA driver.
//!
//! Each device has a table of mappings, a pool and in-order streams, which all host threads share
//! under one lock. A launch holds it from its first mapping to its last, and no wait at the end of a
//! construct does.

mod arrivals;
mod boxes;
mod bulk;
mod cache;
mod failure;
mod kernels;
pub mod lanes;
mod lookups;
mod mappings;
mod modules;
mod openacc;
mod pinned;
mod progress;
pub mod routines;
mod slabs;
mod stored;
mod stream;
mod table;
mod waits;
mod watch;

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::pool::{Mark, Pool};
use super::target::Target;
use super::{Cache, Engine, Global, Grid, OpenAcc, Operation, Queue, Watch};
use crate::construct::site::Site;
use crate::data::entries::Entries;
use crate::program::image::Image;
use crate::program::registry::{self, Devices, lock};
use crate::report::stop;
use crate::trace;
use boxes::Run;
use lanes::Progresses;
use modules::{Modules, Step, Steps};
use stream::Streams;
use table::{Home, Mapping, Table};
pub use waits::share_memory;

pub struct Direct {
    /// By CUDA's numbers.
    slots: Vec<Slot>,
    steps: Steps,
}

/// A GPU, which is opened only when the program uses it.
#[derive(Default)]
struct Slot {
    device: OnceLock<Result<Mutex<Device>, String>>,
    /// The device has taken at least so many of the steps.
    steps_taken: AtomicUsize,
    progress: Arc<Progresses>,
    dependences: Mutex<waits::Dependences>,
}

struct Device {
    table: Table,
    copies: cache::Copies,
    pool: Pool,
    streams: Streams,
    modules: Modules,
    batch: mappings::Batch,
    arguments: kernels::Arguments,
    /// How many lists it has mapped.
    operations: u64,
    /// Blocks that postponed copies still read, with the work that may use them.
    lingering: Vec<(usize, Vec<Mark>)>,
}

impl Direct {
    pub fn new(gpus: usize) -> Self {
        Self { slots: (0..gpus).map(|_| Slot::default()).collect(), steps: Steps::default() }
    }

    fn of(devices: &Devices) -> Option<&Self> {
        (&*devices.engine as &dyn Any).downcast_ref()
    }

    #[inline(always)]
    fn opened(&self, target: Target) -> Result<&Mutex<Device>, &str> {
        let slot = &self.slots[target.number as usize];
        let open = || Device::open(target, slot, &self.steps).map(Mutex::new);
        slot.device.get_or_init(open).as_ref().map_err(String::as_str)
    }

    #[inline(always)]
    fn lock(&self, target: Target) -> MutexGuard<'_, Device> {
        let refuse = |reason| stop(format_args!("{}{reason}", target.site.prefix()));
        let mut device = lock(self.opened(target).unwrap_or_else(refuse));
        if device.is_behind(&self.steps) {
            device.streams.lanes.current = lanes::FIRST;
            device.take_steps(target, &self.steps).unwrap_or_else(|reason| stop(reason));
        }
        device.streams.lanes.current = lanes::chosen(target.number);
        device
    }

    #[inline(always)]
    fn look_up(&self, target: Target, address: usize) -> lookups::Answer {
        lookups::find(target.number, address, || self.answer(target, address))
    }

    #[inline(never)]
    fn answer(&self, target: Target, address: usize) -> lookups::Answer {
        self.lock(target).table.answer(address)
    }

    /// For a call that may queue work.
    #[inline(always)]
    fn device(&self, target: Target) -> MutexGuard<'_, Device> {
        let mut device = self.lock(target);
        if device.streams.has_postponed() || !device.lingering.is_empty() {
            device.catch_up(target);
        }
        device
    }
}

impl Device {
    #[cold]
    fn open(target: Target, slot: &Slot, steps: &Steps) -> Result<Self, String> {
        let (driver, gpu) = (&target.devices.driver, target.gpu());
        driver.start(gpu)?;
        let streams = Streams::new(target, slot.progress.clone())
            .map_err(|error| format!("device {} did not start ({error})", target.number))?;
        // The program's libraries and the other ranks on this GPU cannot ask for idle memory.
        let pool = Pool::new(gpu.memory_bytes / 8);
        let (table, copies, modules, batch, arguments, operations, lingering) = Default::default();
        let mut device =
            Self { table, copies, pool, streams, modules, batch, arguments, operations, lingering };
        device.take_steps(target, steps)?;
        waits::check_at_exit();
        trace::detail(|| {
            format!("open device {}, which is sm_{}", target.number, gpu.architecture)
        });
        Ok(device)
    }

    #[cold]
    fn catch_up(&mut self, target: Target) {
        self.streams.catch_up(target);
        for (block, users) in std::mem::take(&mut self.lingering) {
            self.release_after(target, block, users);
        }
    }

    /// Gives a block back to the pool, and says whether it is one of the pool's.
    fn release(&mut self, target: Target, block: usize) -> bool {
        self.release_after(target, block, self.streams.lanes.users(false))
    }

    fn release_after(&mut self, target: Target, block: usize, users: Vec<Mark>) -> bool {
        if self.streams.has_postponed() {
            self.lingering.push((block, users));
            return true;
        }
        self.pool.give_back(target, block, users, &self.streams.lanes)
    }

    fn upload(&mut self, target: Target, device: usize, bytes: &[u8]) {
        let run = Run { owner: 0, device, host: bytes.as_ptr() as usize, bytes: bytes.len() };
        self.streams.send_own(target, &mut vec![run]);
    }
}

impl Engine for Direct {
    fn register(&self, _devices: &Devices, image: &'static Image, globals: Vec<Global>) {
        image.requires_shared_memory().then(share_memory);
        self.steps.add(Step::Load(image, globals));
        table::change();
    }

    fn send_global(&self, _devices: &Devices, span: Range<usize>) {
        self.steps.add(Step::Send(span));
    }

    fn open(&self, target: Target) -> Result<(), &str> {
        self.opened(target)?;
        // Loading PTX may lower a kernel's limits, so it comes before a launch is shaped.
        let (taken, all) = (&self.slots[target.number as usize].steps_taken, self.steps.count());
        if taken.load(Ordering::Acquire) < all {
            drop(self.lock(target));
            taken.store(all, Ordering::Release);
        }
        Ok(())
    }

    fn close(&self, devices: &Devices) {
        for target in Target::each(devices, &Site::default()).filter(|&it| self.is_open(it)) {
            OpenAcc::wait(self, target, None);
            self.drain(target);
            let mut device = self.device(target);
            device.trim(target);
            // SAFETY: the streams are empty, and no construct may follow.
            unsafe {
                device.unload(target);
                device.streams.close(&devices.driver);
            }
        }
    }

    fn apply(&self, target: Target, operation: Operation, entries: &mut Entries) {
        // A copy back would have waited.
        if registry::shares_memory() && lanes::chosen(target.number) == lanes::FIRST {
            target.wait_for_libraries();
        }
        let mut device = self.device(target);
        match operation {
            Operation::Map => device.map(target, entries, &mut Vec::new()),
            Operation::Unmap => device.unmap(target, entries),
            Operation::Update => device.update(target, entries),
        }
    }

    fn launch(&self, target: Target, grid: Grid, entries: &mut Entries) -> bool {
        self.run(target, grid, entries)
    }

    fn mapped(&self, target: Target, address: usize) -> Option<usize> {
        self.look_up(target, address).mapped()
    }

    fn extended(&self, target: Target, address: usize) -> Option<usize> {
        self.look_up(target, address).extended()
    }

    fn associate(&self, target: Target, span: Range<usize>, address: usize) -> bool {
        let table = &mut self.lock(target).table;
        if let Some(mapping) = table.find(&span) {
            return (&mapping.span, mapping.device) == (&span, address);
        }
        trace::mapping("associate", None, &span, address);
        table.insert(Mapping::new(span, address, Home::Associated));
        true
    }

    fn allocate(&self, target: Target, bytes: usize) -> Option<usize> {
        self.device(target).take(target, bytes)
    }

    fn free(&self, target: Target, address: usize) {
        self.lock(target).release(target, address);
    }

    fn allocation(&self, target: Target, address: usize) -> Option<Range<usize>> {
        let own = self.lock(target).pool.block(address).filter(|block| block.contains(&address));
        own.or_else(|| target.devices.driver.allocation(target.gpu(), address))
    }

    fn trim(&self, target: Target) -> bool {
        self.device(target).trim(target)
    }

    fn upload(&self, target: Target, address: usize, bytes: &[u8]) {
        let mut device = self.device(target);
        device.expose_private(target, bytes);
        device.upload(target, address, bytes);
    }

    fn download(&self, target: Target, device: usize, bytes: &mut [u8]) {
        let run = Run { owner: 0, device, host: bytes.as_mut_ptr() as usize, bytes: bytes.len() };
        self.device(target).streams.fetch(target, &mut vec![run], false);
        self.receive(target);
    }

    fn zero(&self, target: Target, address: usize, bytes: usize) {
        self.device(target).streams.zero(target, address, bytes);
    }

    fn routine(&self, name: &CStr) -> Option<*mut c_void> {
        routines::find(name)
    }

    fn cache(&self) -> Option<&dyn Cache> {
        Some(self)
    }

    fn openacc(&self) -> Option<&dyn OpenAcc> {
        Some(self)
    }

    fn watch(&self) -> Option<&dyn Watch> {
        Some(self)
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }
}
