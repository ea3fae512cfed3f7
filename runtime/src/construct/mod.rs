//! A construct, as generated code describes it call by call.

mod conditions;
pub mod control;
pub mod execute;
pub mod presence;
pub mod queues;
pub mod residents;
mod sections;
pub mod site;
pub mod task;

use std::cell::Cell;
use std::ffi::CStr;
use std::ops::Range;
use std::ptr::NonNull;

use rex_abi::{assumed, way};

use crate::construct::queues::Queues;
use crate::construct::site::Site;
use crate::data::components::Components;
use crate::data::device_addresses::{self, HeldAddress};
use crate::data::entries::{Entries, Slot};
use crate::data::loans::Loan;
use crate::data::notes::pointers::Saved;
use crate::data::private::PrivateCopy;
use crate::data::routes::Hop;
use crate::data::storage::Storage;
use crate::engine::target::Target;
use crate::host::claims;
use crate::host::current::{self, DeviceType};
use crate::host::openmp;
use crate::host::tasks::Dependence;
use crate::launch::geometry::Request;
use crate::launch::overlap::Claim;
use crate::observer::{Label, Labels};
use crate::program::image::Kernel;
use crate::program::registry::{self, Devices};
use crate::report::stop;
use crate::stages::{Key, Stages};
use crate::trace;

/// The map types and modifiers, with the runtime's own.
pub mod flag {
    pub use rex_abi::flag::*;

    /// A pointer component's target, which can be written even where its owner cannot.
    pub const TARGET: u32 = TO | FROM | IMPLICIT;
    /// The runtime's own: it only gives new device storage its first value.
    pub const ON_ENTRY_ONLY: u32 = 1 << 31;
    /// The runtime's own: [`crate::data::notes::gaps`] counts its references.
    pub const COUNTED_APART: u32 = 1 << 30;
    /// The runtime's own: the kernel only ends a reduction in it.
    pub const RESULT: u32 = 1 << 29;
    /// The runtime's own: only other names may write it, and they cannot reach a new mapping.
    pub const UNWRITTEN_IF_NEW: u32 = 1 << 28;
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    /// In libomptarget's format. It is kept only where a message can show it.
    pub name: Option<&'static CStr>,
    pub label: Label,
    pub flags: u32,
    /// The address of the whole array or structure.
    pub base: usize,
    pub storage: Storage,
}

impl Item {
    /// Its name, as the program spells it.
    pub fn variable(&self) -> String {
        self.name.map(trace::variable).unwrap_or_default()
    }

    pub fn over(span: Range<usize>) -> Self {
        Self { base: span.start, storage: Storage::new(span.start, span.len()), ..Self::default() }
    }
}

/// Makes the device copy of a pointer or descriptor lead to the device copy of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub pointer: usize,
    pub bytes: usize,
    /// An address in the mapped part of the target.
    pub target: usize,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// This list item is reached through the pointer.
    Listed(usize),
    /// The target is mapped with the record that holds the pointer.
    Followed,
    IfPresent,
    /// It leads to no data, so its device copy must not lead to any that it once did.
    NoTarget,
}

#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    Value(u64),
    /// A value that is read when the construct runs, after its dependences.
    Current {
        address: usize,
        bytes: usize,
    },
    /// A host address. It stays as it is if nothing is mapped there.
    Mapped(usize),
    /// The same, but null if nothing is mapped there.
    Present(usize),
    /// Where `origin` would be on the device, if it lay in the same mapping as `data`.
    Beside {
        data: usize,
        origin: usize,
    },
    /// A private copy. `base` is the address that the kernel gets.
    Copy {
        base: usize,
        begin: usize,
        bytes: usize,
    },
    /// What a stage's region keeps on the device.
    Kept(Key),
    Scratch,
    Ending,
    DeviceNumber,
    /// The first iteration of the grid along this axis.
    Origin(usize),
    /// The `rex::Window` of the grid along this axis.
    Window(usize),
    /// The bytes of stack that each thread may take for its private arrays.
    Room,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standard {
    #[default]
    OpenMp,
    OpenAcc,
}

#[derive(Default)]
pub struct Construct {
    pub site: Site,
    pub standard: Standard,
    pub queues: Queues,
    /// From a `device_type` clause of a directive that controls devices.
    pub device_types: Vec<DeviceType>,
    /// From a `default_async` clause.
    pub default_queue: Option<i64>,
    /// From a `device` clause.
    pub device_clause: Option<i64>,
    /// Where it runs, once that is decided. `None` is the host.
    pub device: Option<(&'static Devices, i32)>,
    pub nowait: bool,
    /// Later code waits for its work, which may stay queued.
    pub leaves_queued: bool,
    /// It waits for what it copies back, although it is in a queue.
    pub receives: bool,
    pub dependences: Vec<Dependence>,
    pub items: Vec<Item>,
    pub labels: Labels,
    pub attachments: Vec<Attachment>,
    pub components: Components,
    pub private_copies: Vec<PrivateCopy>,
    pub saved: Saved,
    /// The kernel may write components that no list item leads to.
    pub writes_unlisted: bool,
    /// A flag of an item asks for [`crate::construct::conditions`].
    pub has_conditions: bool,
    pub parameters: Vec<Parameter>,
    /// The values of the pointers among them that are translated.
    pub translated: Vec<usize>,
    /// Those of them that the program has given, and that may be addresses.
    pub given: Vec<usize>,
    /// The ways to the components among them.
    pub routes: Vec<Hop>,
    /// Those whose data the first kernel of a pair assumes to be apart.
    pub claims: Vec<Claim>,
    /// One of them is not as that kernel assumes. This is final before the grid is chosen.
    pub needs_general: bool,
    /// The integers from which the host has counted the loops.
    pub counted_from: Vec<std::ops::Range<usize>>,
    /// One of them is [`Parameter::Scratch`].
    pub reduces: bool,
    /// The bytes of each reduction item that teams leave parts of.
    pub partials: Vec<crate::launch::scratch::Partial>,
    pub request: Request,
    /// The values of firstprivate variables, while the construct is deferred.
    pub snapshots: Vec<Vec<u8>>,
    pub slots: Vec<Slot>,
    pub entries: Entries,
    /// The device addresses that stand for variables while this `target data` region is open.
    pub held_addresses: Vec<HeldAddress>,
    pub loans: Vec<Loan>,
    /// The allocatable variables that it is for, with the storage that a data region holds of each.
    pub residents: Vec<(Box<[u8]>, Option<residents::Held>)>,
    /// Set if it is a region of several launches.
    pub stages: Option<Box<Stages>>,
    /// The next in its thread's list.
    next: Option<NonNull<Construct>>,
}

type Link = Cell<Option<NonNull<Construct>>>;

// Each is a list of boxes, which the thread owns. They have no destructors, because those of static
// objects run later and may unmap data.
thread_local! {
    /// From the innermost out. A `target data` region stays open, and a clause's expression may
    /// call a procedure with constructs of its own.
    static OPEN: Link = const { Cell::new(None) };
    /// Finished ones keep their vectors, so that a launch allocates nothing.
    static SPARE: Link = const { Cell::new(None) };
}

#[inline(always)]
fn push(list: &Link, mut construct: Box<Construct>) {
    construct.next = list.get();
    list.set(Some(Box::leak(construct).into()));
}

#[inline(always)]
fn pop(list: &Link) -> Option<Box<Construct>> {
    // SAFETY: `push` leaked it, and it leaves the list here.
    let construct = unsafe { Box::from_raw(list.get()?.as_ptr()) };
    list.set(construct.next);
    Some(construct)
}

pub fn begin(file: &[u8], line: i64) {
    let mut construct = spare();
    construct.site.set(file, line);
    resume(construct);
}

#[inline(always)]
pub fn spare() -> Box<Construct> {
    SPARE.with(pop).unwrap_or_default()
}

/// Makes it the innermost open construct.
#[inline(always)]
pub fn resume(construct: Box<Construct>) {
    OPEN.with(|open| push(open, construct));
}

/// Acts on the innermost open construct. `action` must not run other tasks.
#[inline(always)]
pub fn with<T>(action: impl FnOnce(&mut Construct) -> T) -> T {
    // SAFETY: the construct is boxed and this thread's, and whatever `action` opens is closed again.
    action(unsafe { OPEN.get().unwrap_or_else(|| outside()).as_mut() })
}

#[cold]
fn outside() -> ! {
    stop("the runtime was called outside a construct")
}

pub fn take() -> Box<Construct> {
    OPEN.with(pop).unwrap_or_else(|| outside())
}

pub fn recycle(mut construct: Box<Construct>) {
    construct.clear();
    SPARE.with(|spare| push(spare, construct));
}

impl Construct {
    fn clear(&mut self) {
        (self.device_clause, self.device, self.nowait) = (None, None, false);
        (self.request, self.needs_general, self.reduces) = (Request::default(), false, false);
        self.leaves_queued = false;
        if std::mem::take(&mut self.standard) == Standard::OpenAcc {
            self.queues.clear();
            self.device_types.clear();
            (self.default_queue, self.receives) = (None, false);
        }
        self.given.clear();
        self.dependences.clear();
        self.items.clear();
        self.labels.clear();
        self.attachments.clear();
        self.components.clear();
        self.writes_unlisted = false;
        self.has_conditions = false;
        self.parameters.clear();
        self.translated.clear();
        self.claims.clear();
        self.routes.clear();
        self.partials.clear();
        self.counted_from.clear();
        self.loans.clear();
        self.held_addresses.clear();
    }

    /// Decides between a device and the host.
    pub fn offload(&mut self, condition: bool) -> bool {
        let on_device = self.choose_device(condition);
        let is_at_once = !self.nowait && self.dependences.is_empty() && self.queues.own.is_none();
        claims::meet_construct(self.device.filter(|_| is_at_once).map(|it| it.1));
        if !on_device {
            trace::on_host(&self.site);
        }
        on_device
    }

    fn choose_device(&mut self, condition: bool) -> bool {
        const INITIAL_DEVICE: i64 = -1;
        if !condition || self.device_clause == Some(INITIAL_DEVICE) {
            return false;
        }
        if self.standard == Standard::OpenAcc {
            self.device = current::open(&self.site);
            return self.device.is_some();
        }
        let devices = match registry::start() {
            Ok(devices) => devices,
            Err(reason) => {
                registry::explain_fallback(reason);
                return false;
            }
        };
        let default = || openmp::default_device().into();
        let (number, count) =
            (self.device_clause.unwrap_or_else(default), devices.gpus.len() as i64);
        if number == count || number == INITIAL_DEVICE {
            return false;
        }
        if !(0..count).contains(&number) {
            stop(format_args!("{}: there is no device {number}; the host is {count}", self.site));
        }
        let target = Target { devices, number: number as i32, site: &self.site };
        self.device = target.open().then_some((devices, target.number));
        self.device.is_some()
    }

    #[inline(always)]
    pub fn map(&mut self, name: &[u8], flags: u32, base: usize, mut storage: Storage) {
        let is_openacc = self.standard == Standard::OpenAcc;
        let label = self.labels.add(name, is_openacc);
        let is_named = *trace::LOGGING || flags & flag::PRESENT != 0 && !is_openacc;
        let name = is_named.then(|| self.site.intern(name));
        if device_addresses::is_held(base) {
            // It is on the device already, and an address that is not mapped keeps its value.
            storage = Storage::default();
        }
        self.has_conditions |=
            flags & conditions::ANY != 0 || flags & flag::READ_THROUGH != 0 && claims::exist();
        self.items.push(Item { name, label, flags, base, storage });
    }

    pub fn last_item(&mut self) -> &mut Item {
        let item = self.items.last_mut();
        item.unwrap_or_else(|| stop("the runtime was called for a list item that was not given"))
    }

    /// Attaches a pointer or descriptor to the last list item.
    pub fn attach(&mut self, pointer: usize, bytes: usize) {
        let target = self.last_item().storage.begin;
        let reason = Reason::Listed(self.items.len() - 1);
        self.attachments.push(Attachment { pointer, bytes, target, reason });
    }

    /// Ends the description. What the items lead to is settled now, even if the construct waits.
    /// It is given the kernel that it launches, if it has one.
    #[inline(always)]
    pub fn close(&mut self, kernel: Option<&Kernel>) {
        self.components.listed = self.items.len();
        if !self.components.is_empty() && !kernel.is_some_and(|it| self.recall_components(it)) {
            // SAFETY: the generated code vouches for its items and their components.
            unsafe { self.follow_components() };
            self.place_private_copies();
        }
        if !self.routes.is_empty() {
            self.follow_routes();
        }
    }

    /// Gives a device variable the value `words`, whose first is attached to the last list item.
    pub fn attach_global(&mut self, name: &[u8], words: &[i64]) {
        // Without a stand-in, no kernel uses the variable.
        let Some((pointer, bytes)) = registry::stand_in(name) else { return };
        let length = bytes.min(size_of_val(words));
        // SAFETY: the stand-in has `bytes` bytes, and is never freed.
        unsafe { std::ptr::copy_nonoverlapping(words.as_ptr().cast(), pointer as *mut u8, length) };
        self.attach(pointer, bytes);
    }

    /// Adds a kernel parameter, in one of the [`way`]s, with what is [`assumed`] of it. A scalar has
    /// `bytes`.
    ///
    /// # Safety
    /// Where the way is by value or by copy, the storage can be read.
    #[inline(always)]
    pub unsafe fn pass(
        &mut self,
        way: u32,
        base: usize,
        bytes: usize,
        storage: impl Fn() -> Storage,
    ) {
        if way & (assumed::READ_APART | assumed::WRITTEN_APART) != 0 {
            let span = (way & assumed::BOUNDED != 0).then(|| storage().span());
            self.claims.push(Claim::new(self.parameters.len(), way, span));
        }
        let way = way % assumed::COMPACT;
        if !matches!(way, way::MAPPED | way::TRANSLATED | way::PRESENT_COPY | way::ADDRESS) {
            claims::before_reading(|| storage().span());
        }
        let parameter = match way {
            // SAFETY: the caller's promise.
            way::VALUE => Parameter::Value(unsafe { read_value(base, bytes) }),
            way::POINTER_VALUE => {
                // SAFETY: the caller's promise.
                let value = unsafe { read_value(base, bytes) };
                self.given.push(value as usize);
                Parameter::Value(value)
            }
            way::CURRENT_VALUE => Parameter::Current { address: base, bytes },
            way::ADDRESS => {
                self.given.push(base);
                Parameter::Value(base as u64)
            }
            way::MAPPED => Parameter::Mapped(base),
            // SAFETY: the caller's promise.
            way::MAPPED_POINTER => self.translate(unsafe { read_value(base, bytes) } as usize),
            way::PRESENT_COPY => Parameter::Present(base),
            way::COPY => match storage() {
                storage if storage.is_empty() => Parameter::Value(base as u64),
                storage => {
                    Parameter::Copy { base, begin: storage.begin, bytes: storage.span().len() }
                }
            },
            way::PARTIAL | way::PARTIAL_SCAN..=way::PARTIAL_DOUBLES => {
                let storage = storage();
                if way == way::PARTIAL {
                    self.mark_result(storage.begin);
                }
                return self
                    .partials
                    .push(crate::launch::scratch::Partial { way, bytes: storage.bytes() });
            }
            way::COUNTED => return self.counted_from.push(storage().span()),
            way::ENDING => {
                self.request.wants_large_blocks = true;
                Parameter::Ending
            }
            way::SCRATCH => {
                self.reduces = true;
                Parameter::Scratch
            }
            way::DEVICE_NUMBER => Parameter::DeviceNumber,
            way::ORIGIN_X..=way::ORIGIN_Z => Parameter::Origin((way - way::ORIGIN_X) as usize),
            way::ROOM => Parameter::Room,
            way::TRANSLATED => self.translate(base),
            // SAFETY: the caller's promise.
            way::HOLD..=way::HOLD_POINTER => unsafe { self.keep(way, base, storage()) },
            way::RESULT => return self.mark_result(base),
            way::CONSULT => return self.stages().consulted.push(base),
            _ => stop("the program was translated for a later runtime"),
        };
        self.parameters.push(parameter);
    }

    fn mark_result(&mut self, address: usize) {
        let is_it =
            |item: &&mut Item| item.flags & flag::FROM != 0 && item.storage.begin == address;
        self.items.iter_mut().filter(is_it).for_each(|item| item.flags |= flag::RESULT);
    }

    #[inline(always)]
    pub fn translate(&mut self, pointer: usize) -> Parameter {
        self.translated.push(pointer);
        Parameter::Mapped(pointer)
    }
}

/// The bytes of a small variable, in the low end of a slot, or 0 at a null address.
///
/// # Safety
/// It can be read.
#[inline(always)]
pub unsafe fn read_value(address: usize, bytes: usize) -> u64 {
    let (mut slot, begin) = ([0; 8], address as *const u8);
    // SAFETY: the caller's promise, and each length fits both.
    unsafe {
        match bytes {
            _ if begin.is_null() => {}
            4 => return begin.cast::<u32>().read_unaligned().into(),
            8.. => return begin.cast::<u64>().read_unaligned(),
            length => std::ptr::copy_nonoverlapping(begin, slot.as_mut_ptr(), length),
        }
    }
    u64::from_le_bytes(slot)
}

/// A signed integer of any size, or 0 at a null address.
///
/// # Safety
/// It can be read.
#[inline(always)]
pub unsafe fn read_integer(address: usize, bytes: usize) -> i64 {
    if bytes == 4 && address != 0 {
        // SAFETY: the caller's promise.
        return unsafe { (address as *const i32).read_unaligned() }.into();
    }
    let unused = 64 - 8 * bytes.clamp(1, 8) as u32;
    // SAFETY: the caller's promise.
    (unsafe { read_value(address, bytes) } << unused) as i64 >> unused
}
