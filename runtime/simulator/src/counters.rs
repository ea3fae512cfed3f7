//! Counts what the program asks of the driver.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::fault;
use crate::settings::SETTINGS;

pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

macro_rules! counters {
    ($($counter:ident $name:literal)*) => {
        $(pub static $counter: Counter = Counter(AtomicU64::new(0));)*
        static ALL: &[(&str, &Counter)] = &[$(($name, &$counter)),*];
    };
}

counters! {
    DRIVER_CALLS "driver_calls"
    MODULE_LOADS "module_loads"
    LAUNCHES "launches"
    ALLOCATIONS "allocations"
    FREES "frees"
    COPIES_TO_DEVICE "copies_to_device"
    COPIES_TO_HOST "copies_to_host"
    BYTES_TO_DEVICE "bytes_to_device"
    BYTES_TO_HOST "bytes_to_host"
    BYTES_WITHIN_DEVICE "bytes_within_device"
}

/// Runs when the program exits.
pub extern "C" fn write() {
    let Some(path) = &SETTINGS.counters else { return };
    let lines = ALL.iter().map(|(name, counter)| format!("{name} {}\n", counter.0.load(Relaxed)));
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
    found.map_or(-1, |(_, counter)| counter.0.load(Relaxed) as i64)
}
