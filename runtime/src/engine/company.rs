//! Whether the constructs on a device may overlap in time.
//!
//! libomptarget drops a launch's references while its kernel is still queued. If another thread then
//! drops the last, that thread copies the data back too early. So in company a launch holds its
//! data until the kernel has ended, which costs two more calls and up to two more waits.

use std::sync::atomic::{AtomicU8, Ordering};

/// A construct is running that counts on being alone.
const ALONE: u8 = 1;
/// Constructs have met, and no later one is alone.
const SHARED: u8 = 2;

#[derive(Default)]
pub struct Company(AtomicU8);

pub struct Alone<'a>(&'a Company);

impl Company {
    /// Starts a construct. While the result lives, no other starts.
    #[inline(always)]
    pub fn enter(&self) -> Option<Alone<'_>> {
        if self.0.compare_exchange(0, ALONE, Ordering::Acquire, Ordering::Relaxed).is_ok() {
            return Some(Alone(self));
        }
        self.share();
        None
    }

    #[cold]
    pub fn share(&self) {
        while self.0.fetch_or(SHARED, Ordering::Acquire) & ALONE != 0 {
            std::thread::yield_now();
        }
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.0.load(Ordering::Relaxed) == SHARED
    }
}

impl Drop for Alone<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.0.fetch_and(!ALONE, Ordering::Release);
    }
}
