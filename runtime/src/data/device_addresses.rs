//! The device addresses that `use_device_addr` and `use_device_ptr` have given to host code.
//!
//! A construct inside such a region may list a variable that now lies on the device. Any host thread
//! may meet that construct, so the addresses are kept for the whole process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::program::registry::lock;

static HELD: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// Spares most list items the lock.
static ANY: AtomicBool = AtomicBool::new(false);

/// Marks an address as one that host code holds, until it is dropped.
pub struct HeldAddress(usize);

impl HeldAddress {
    pub fn new(address: usize) -> Self {
        let mut held = lock(&HELD);
        held.push(address);
        ANY.store(true, Ordering::Release);
        Self(address)
    }
}

impl Drop for HeldAddress {
    fn drop(&mut self) {
        let mut held = lock(&HELD);
        if let Some(index) = held.iter().position(|address| *address == self.0) {
            held.swap_remove(index);
        }
        ANY.store(!held.is_empty(), Ordering::Release);
    }
}

#[inline(always)]
pub fn is_held(address: usize) -> bool {
    ANY.load(Ordering::Acquire) && is_listed(address)
}

pub fn any_in(span: std::ops::Range<usize>) -> bool {
    lock(&HELD).iter().any(|address| span.contains(address))
}

#[cold]
fn is_listed(address: usize) -> bool {
    lock(&HELD).contains(&address)
}
