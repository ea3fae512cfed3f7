//! The device addresses that `use_device_addr` and `use_device_ptr` have given to host code.
//!
//! A construct inside such a region may list a variable that now lies on the device. Any host thread
//! may meet that construct, so the addresses are kept for the whole process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::registry::lock;

static LENT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// Spares most list items the lock.
static ANY: AtomicBool = AtomicBool::new(false);

/// Marks an address as lent, until it is dropped.
pub struct Loan(usize);

impl Loan {
    pub fn new(address: usize) -> Self {
        let mut lent = lock(&LENT);
        lent.push(address);
        ANY.store(true, Ordering::Release);
        Self(address)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut lent = lock(&LENT);
        if let Some(index) = lent.iter().position(|address| *address == self.0) {
            lent.swap_remove(index);
        }
        ANY.store(!lent.is_empty(), Ordering::Release);
    }
}

#[inline(always)]
pub fn is_lent(address: usize) -> bool {
    ANY.load(Ordering::Acquire) && is_listed(address)
}

pub fn any_in(span: std::ops::Range<usize>) -> bool {
    lock(&LENT).iter().any(|address| span.contains(address))
}

#[cold]
fn is_listed(address: usize) -> bool {
    lock(&LENT).contains(&address)
}
