//! Counts what the program asks of the driver.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rex_profile::host::Calls;

use crate::fault;
use crate::host::{Direction, visit};
use crate::settings::SETTINGS;

/// Its value, and where a profile has it for each construct.
pub struct Counter(AtomicU64, Option<fn(&mut Calls) -> &mut u64>);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
        if let Some(field) = self.1 {
            visit::count(|calls| *field(calls) += amount as u64);
        }
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! counters {
    (@field) => { None };
    (@field $field:ident) => { Some(|calls| &mut calls.$field) };
    ($($counter:ident $name:literal $($field:ident)?;)*) => {
        $(pub static $counter: Counter = Counter(AtomicU64::new(0), counters!(@field $($field)?));)*
        static ALL: &[(&str, &Counter)] = &[$(($name, &$counter)),*];
    };
}

counters! {
    DRIVER_CALLS "driver_calls" driver_calls;
    CONTEXTS "contexts";
    MODULE_LOADS "module_loads";
    PTX_LOADS "ptx_loads";
    LAUNCHES "launches" launches;
    WAITS "waits" waits;
    ALLOCATIONS "allocations" allocations;
    FREES "frees";
    COPIES_TO_DEVICE "copies_to_device" copies;
    COPIES_TO_HOST "copies_to_host" copies;
    BYTES_TO_DEVICE "bytes_to_device" bytes_to_device;
    BYTES_TO_HOST "bytes_to_host" bytes_to_host;
    BYTES_WITHIN_DEVICE "bytes_within_device";
}

pub fn add_copy(direction: Direction, bytes: usize) {
    let (copies, total) = match direction {
        Direction::ToDevice => (&COPIES_TO_DEVICE, &BYTES_TO_DEVICE),
        Direction::ToHost => (&COPIES_TO_HOST, &BYTES_TO_HOST),
    };
    copies.add(1);
    total.add(bytes);
}

/// Runs when the program exits.
pub extern "C" fn write() {
    let Some(path) = &SETTINGS.counters else { return };
    let lines = ALL.iter().map(|(name, counter)| format!("{name} {}\n", counter.get()));
    if let Err(error) = std::fs::write(path, lines.collect::<String>()) {
        fault::stop(format_args!("cannot write {}: {error}", path.display()));
    }
}

/// The present value of a counter, or -1 if there is none of that name.
#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_counter(name: *const c_char) -> i64 {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let found = ALL.iter().find(|(known, _)| known.as_bytes() == name);
    found.map_or(-1, |(_, counter)| counter.get() as i64)
}
