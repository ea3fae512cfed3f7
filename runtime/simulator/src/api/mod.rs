//! The CUDA driver API, as far as libomptarget and rex's runtime use it.
//!
//! Work is done before the call that asks for it returns, whatever its stream. Misuse that only a
//! faulty program can cause stops it with an explanation; the rest gets the driver's error code.

mod device;
mod memory;
mod module;
mod status;
mod stream;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex, PoisonError};

use fastrand::Rng;
use status::{Error, Result};

use crate::memory::Memory;
use crate::settings::SETTINGS;
use crate::{counters, kernel, profile};

/// Stands for a context, module, function, stream or event.
type Handle = usize;

struct Driver {
    devices: Vec<device::Device>,
    memory: Memory,
    modules: HashMap<Handle, module::Module>,
    functions: HashMap<Handle, module::Function>,
    streams: HashSet<Handle>,
    events: HashSet<Handle>,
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
    // SAFETY: the handler lives as long as this library, whose unloading runs it.
    unsafe { libc::atexit(counters::write) };
    profile::write_at_exit();
    Mutex::new(Driver {
        devices: (0..SETTINGS.devices).map(|_| device::Device::default()).collect(),
        memory: Memory::default(),
        modules: HashMap::new(),
        functions: HashMap::new(),
        streams: HashSet::new(),
        events: HashSet::new(),
        last_handle: 0x1000,
        random: Rng::with_seed(SETTINGS.seed),
    })
});

thread_local! {
    /// The device whose primary context is current in this host thread.
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

fn current_device() -> Result<usize> {
    CURRENT.get().ok_or(Error::InvalidContext)
}

/// Runs one call under the driver's lock, and returns its `CUresult`.
fn call(body: impl FnOnce(&mut Driver) -> Result) -> u32 {
    counters::DRIVER_CALLS.add(1);
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    body(&mut driver).map_or_else(|error| error as u32, |()| 0)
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
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            $crate::api::call($body)
        }
    };
}
use entry_points;
