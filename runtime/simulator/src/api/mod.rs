//! The CUDA driver API, as far as offloading uses it.
//!
//! Calls check their `work` and put it in a `queue`. It runs on the thread that first needs it done,
//! and until then a `guard` keeps the host from the memory of copies. Misuse that only a faulty
//! program can cause stops it with an explanation; the rest gets the driver's error code.

mod conflict;
mod copy;
mod device;
mod guard;
mod image;
mod libraries;
mod memory;
mod module;
mod observer;
mod pitched;
mod pool;
mod promise;
mod queue;
mod status;
pub mod stepping;
mod stream;
mod work;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use fastrand::Rng;
use status::{Error, Result};

use crate::memory::{ARENA, Memory};
use crate::settings::SETTINGS;
use crate::{counters, fault, host, kernel, profile};

/// Stands for a context, module, function, stream or event.
type Handle = usize;

struct Driver {
    devices: Vec<device::Device>,
    memory: Memory,
    modules: HashMap<Handle, module::Module>,
    functions: HashMap<Handle, module::Function>,
    /// The host's pinned ranges, by their starts.
    pinned: BTreeMap<usize, (usize, guard::Backing)>,
    shelf: pool::Shelf,
    handles: stream::Handles,
    queues: queue::Queues,
    libraries: libraries::Libraries,
    history: conflict::History,
    excused: Option<conflict::Excused>,
    /// What must be done before the present call returns.
    due: Vec<queue::Mark>,
    /// What other threads are waiting for, in race mode.
    awaited: Vec<queue::Mark>,
    /// Of pageable sources, in queued copies.
    staged_bytes: usize,
    process: u32,
    first_thread: libc::pthread_t,
    last_handle: Handle,
    random: Rng,
}

impl Driver {
    fn new_handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    kernel::signals::install();
    libraries::redirect();
    // SAFETY: the handler lives as long as this library, whose unloading runs it.
    unsafe { libc::atexit(counters::write) };
    profile::write_at_exit();
    // SAFETY: as above. It runs before the other two.
    unsafe { libc::atexit(work::at_exit) };
    Mutex::new(Driver {
        devices: SETTINGS.devices.iter().map(|_| device::Device::default()).collect(),
        memory: Memory::default(),
        modules: HashMap::new(),
        functions: HashMap::new(),
        pinned: BTreeMap::new(),
        shelf: pool::Shelf::default(),
        handles: stream::Handles::default(),
        queues: queue::Queues::default(),
        libraries: libraries::Libraries::default(),
        history: conflict::History::default(),
        excused: None,
        due: Vec::new(),
        awaited: Vec::new(),
        staged_bytes: 0,
        process: std::process::id(),
        first_thread: this_thread(),
        last_handle: 0x1000,
        random: Rng::with_seed(SETTINGS.seed),
    })
});

thread_local! {
    /// The device whose primary context is current in this host thread.
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
    static IN_CALL: Cell<bool> = const { Cell::new(false) };
}

fn current_device() -> Result<usize> {
    CURRENT.get().ok_or(Error::InvalidContext)
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}

fn lock() -> MutexGuard<'static, Driver> {
    stepping::stop();
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs one call, and returns its `CUresult`.
fn call(body: impl FnOnce(&mut Driver) -> Result) -> u32 {
    counters::DRIVER_CALLS.add(1);
    if work::IN_HOST_FUNCTION.get() {
        return Error::NotPermitted as u32;
    }
    locked(body).map_or_else(|error| error as u32, |()| 0)
}

/// Runs `body` under the driver's lock, and then the work that it waits for.
fn locked<T>(body: impl FnOnce(&mut Driver) -> T) -> T {
    let mut driver = lock();
    IN_CALL.set(true);
    if driver.first_thread != this_thread() {
        guard::SEVERAL_THREADS.store(true, Relaxed);
    }
    let result = body(&mut driver);
    let due = std::mem::take(&mut driver.due);
    if !due.is_empty() {
        work::complete(driver, due);
    }
    IN_CALL.set(false);
    result
}

/// Handles a segmentation fault of host code, and says whether to try the access again.
pub fn resolve_fault(address: usize, is_write: bool, instruction: usize) -> bool {
    if stepping::resolve_fault(address, is_write, instruction) {
        return true;
    }
    if !ARENA.contains(&address) {
        return guard::resolve_fault(address, is_write, instruction);
    }
    let place = match IN_CALL.get() && !work::IN_HOST_FUNCTION.get() {
        true => format!("at {address:#x}, in a call of the driver"),
        false => lock().memory.describe(address, 1),
    };
    let verb = if is_write { "write" } else { "read" };
    let calls = host::backtrace(instruction);
    fault::stop(format_args!("host code touched device memory: a {verb} {place}\n  at {calls}"))
}

/// A pointer through which a call returns a value.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn set(self, value: T) -> Result {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the driver API's caller passes room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Defines entry points. Names joined by `|` share a body, which may leave out trailing parameters.
macro_rules! entry_points {
    ($($($name:ident)|+ ($($parameters:tt)*) $body:expr;)*) => {
        $($crate::api::entry_points!(@each [$($name)+] ($($parameters)*) $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $body:expr) => {
        $($crate::api::entry_points!(@one $name $parameters $body);)+
    };
    (@one $name:ident ($($parameter:ident: $type:ty),* $(,)?) $body:expr) => {
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            $crate::api::call($body)
        }
    };
}
use entry_points;
