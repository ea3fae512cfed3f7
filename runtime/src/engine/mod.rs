//! The boundary below which the two engines differ.
//!
//! An engine keeps each device's mappings, moves their data and starts kernels. It may leave work
//! queued: what follows on that device is ordered after it, and the host sees its results only after
//! one of the waits of its [`Queue`].

pub mod company;
pub mod cuda;
pub mod direct;
pub mod libomptarget;
mod pool;
pub mod target;

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ops::Range;

use crate::construct::site::Site;
use crate::construct::{Attachment, Item};
use crate::data::entries::{Entries, Slot};
use crate::host::tasks::Dependence;
use crate::launch::geometry::Shape;
use crate::program::image::{Image, Kernel};
use crate::program::registry::{self, Devices};
use company::Company;
pub use direct::lanes::{Choice, chosen as chosen_lane};
use target::Target;

/// What is done with a list of map entries.
#[derive(Clone, Copy)]
pub enum Operation {
    Map,
    Unmap,
    Update,
}

/// A variable of the device code, and its copy on the host.
#[derive(Clone)]
pub struct Global {
    pub name: &'static CStr,
    pub span: Range<usize>,
}

/// One launch of a kernel.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub kernel: &'a Kernel,
    pub shape: &'a Shape,
    pub shared_bytes: usize,
    /// It needs watched mappings that its entries do not list.
    pub stamp: Option<Stamp>,
}

/// The state of an engine's mappings at some time.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// That of those that are watched.
    pub watched: u64,
    /// That of them all, if it matters.
    pub all: Option<u64>,
}

pub trait Engine: Any + Send + Sync {
    /// Makes an image's kernels and variables known. Each device loads them when it needs them.
    fn register(&self, devices: &Devices, image: &'static Image, globals: Vec<Global>);
    /// Gives a registered variable the host's value on every device.
    fn send_global(&self, devices: &Devices, span: Range<usize>);
    /// Starts a device and loads its code, or says why it cannot be used.
    fn open(&self, target: Target) -> Result<(), &str>;
    /// Gives back all that it holds. Nothing else is called afterwards.
    fn close(&self, devices: &Devices);

    fn apply(&self, target: Target, operation: Operation, entries: &mut Entries);
    /// Maps the entries, runs the kernel on those that are parameters, and unmaps them. It does
    /// none of that, and says so, if the grid's stamp no longer holds.
    fn launch(&self, target: Target, grid: Grid, entries: &mut Entries) -> bool;
    /// The device address of a host address that lies in mapped storage.
    fn mapped(&self, target: Target, address: usize) -> Option<usize>;
    /// The same, or where it would be if a section that starts later in its array reached back to it.
    fn extended(&self, target: Target, address: usize) -> Option<usize>;
    /// Maps these bytes of the host's to that device address, for good.
    fn associate(&self, target: Target, span: Range<usize>, address: usize) -> bool;

    /// Device memory for the runtime itself, or `None` if there is no room.
    fn allocate(&self, target: Target, bytes: usize) -> Option<usize>;
    /// Queued work may still use the memory.
    fn free(&self, target: Target, address: usize);
    /// The allocation that holds a device address, if any does.
    fn allocation(&self, target: Target, address: usize) -> Option<Range<usize>>;
    /// Gives the driver back the memory that nothing uses, and says whether there was any.
    fn trim(&self, target: Target) -> bool;
    fn upload(&self, target: Target, address: usize, bytes: &[u8]);
    fn download(&self, target: Target, address: usize, bytes: &mut [u8]);
    fn zero(&self, target: Target, address: usize, bytes: usize);

    /// One of OpenMP's device routines, such as `omp_target_alloc`.
    fn routine(&self, name: &CStr) -> Option<*mut c_void>;

    /// Whether any copy back gives all the attached pointers of its mapping their old values on the host.
    fn restores_old_pointers(&self) -> bool {
        false
    }

    /// `None` if its mappings may change unseen.
    fn watch(&self) -> Option<&dyn Watch> {
        None
    }

    /// `None` if constructs that overlap in time need no care, and none sees what another maps for
    /// one call of [`Engine::launch`].
    fn company(&self, _device: i32) -> Option<&Company> {
        None
    }

    /// `None` if no call returns before its work is done.
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }

    /// `None` if it cannot run OpenACC.
    fn openacc(&self) -> Option<&dyn OpenAcc> {
        None
    }

    /// `None` if no device copy outlasts its mapping.
    fn cache(&self) -> Option<&dyn Cache> {
        None
    }
}

/// How much of some bytes of the host's is mapped.
pub enum Presence {
    Absent,
    /// This mapping has some of them, or is a later section of an empty span's array.
    Part(Range<usize>),
    Whole,
}

/// OpenACC's queues and inquiries. Where a queue is optional, `None` stands for them all.
///
/// A queue's work comes after that of earlier synchronous constructs, and what it copies back is on
/// the host once it has been waited for.
pub trait OpenAcc {
    /// Sends this thread's work to a queue.
    fn choose(&self, target: Target, queue: i64) -> Choice;
    /// That queue, unless its work is synchronous.
    fn chosen(&self, target: Target) -> Option<i64>;
    /// Puts the chosen queue after what another has now.
    fn follow(&self, target: Target, queue: Option<i64>);
    /// Puts all later work after what the chosen queue has now.
    fn publish(&self, target: Target);
    fn wait(&self, target: Target, queue: Option<i64>);
    /// Whether a wait would return at once. It then counts as one.
    fn test(&self, target: Target, queue: Option<i64>) -> bool;
    /// The chosen queue's CUDA stream, which becomes the program's `own` if it gives one.
    fn stream(&self, target: Target, own: Option<usize>) -> usize;
    /// Waits for what is being copied back to these bytes, and says whether anything was.
    fn await_arrivals(&self, target: Target, spans: &[Range<usize>]) -> bool;

    fn presence(&self, target: Target, span: &Range<usize>) -> Presence;
    /// The host address that is mapped to one of the device's.
    fn host_address(&self, target: Target, address: usize) -> Option<usize>;
    /// The device memory that it keeps for later.
    fn idle_bytes(&self, target: Target) -> usize;
    fn is_open(&self, target: Target) -> bool;
    /// Ends all work, and removes each mapping that has no structured reference and is not of a device
    /// variable.
    fn clear(&self, target: Target);
}

/// The copies that an engine keeps for this thread's [`crate::host::claims`].
///
/// Each call returns when the host's storage has what it asks for.
pub trait Cache {
    /// Less is claimed of this storage than before. The host does not need the `unwanted` values.
    fn review(&self, target: Target, span: &Range<usize>, unwanted: Option<&Range<usize>>);
    /// Brings these bytes up to date.
    fn write_back(&self, target: Target, span: &Range<usize>);
    /// Brings all up to date, and keeps no copy.
    fn vacate(&self, target: Target);
}

/// The data of a launch, which may all be on the device as it is needed.
pub struct Resident<'a> {
    pub items: &'a [Item],
    pub attachments: &'a [Attachment],
    pub slots: &'a [Slot],
}

/// What spares a launch the work for data that is resident and attached.
pub trait Watch {
    /// Watches the mappings of the spans and of the pointers' targets, unless a span is absent or a
    /// pointer is not attached as it would be now. It also gives the targets that are absent.
    fn start(
        &self,
        target: Target,
        spans: &mut dyn Iterator<Item = Range<usize>>,
        attachments: &[Attachment],
    ) -> Option<(Stamp, Vec<usize>)>;
    /// Whether none of those has been removed since, or has had a pointer attached anew.
    fn holds(&self, stamp: Stamp) -> bool;
    /// Runs the kernel if that is all there is to do, and says whether it was.
    fn launch(&self, target: Target, grid: Grid, data: Resident) -> bool;
}

/// When the host waits for an engine that leaves work queued.
///
/// Work is *owed* to the host if it comes from a construct without `nowait`.
pub trait Queue {
    /// Returns when what has been copied back is on the host, and sources may change.
    fn receive(&self, target: Target);
    /// Ends a construct. Unless it has `nowait`, it receives what it has copied back. It also waits
    /// for all that is owed, if that is not left to a later wait.
    fn finish(&self, target: Target, leaves_queued: bool);
    /// Notes an address that device code can use, and that is not that of mapped storage. While a
    /// kernel may reach memory that the host can read, no work stays owed.
    fn expose(&self, target: Target, address: usize);
    /// Notes a device address that the program gets, and may use on streams of its own.
    fn lend(&self, target: Target, address: usize);
    /// Puts this thread's next construct after the deferred ones that it depends on. If it runs
    /// without `nowait`, their work is then owed.
    fn follow(&self, devices: &Devices, device: Option<i32>, dependences: &[Dependence]);
    /// Runs a construct that has `nowait`. The result stands for its work, if any is left.
    fn defer(&self, target: Target, on: &[Dependence], run: &mut dyn FnMut()) -> Option<u64>;
    /// Returns when all that is queued is done.
    fn drain(&self, target: Target);
    /// Returns when that work is done.
    fn complete(&self, target: Target, work: u64);
    /// Returns when all that is owed on the device is done.
    fn wait(&self, target: Target);
}

/// Waits for what earlier constructs have left queued on some devices, but for those with `nowait`.
pub fn wait(is_meant: impl Fn(i32) -> bool) {
    if let Some(devices) = registry::started()
        && let Some(queue) = devices.engine.queue()
    {
        let site = Site::default();
        Target::each(devices, &site).filter(|it| is_meant(it.number)).for_each(|it| queue.wait(it));
    }
}
