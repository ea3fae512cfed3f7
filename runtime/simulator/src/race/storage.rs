//! The memory of shadows, which passes from launch to launch without being cleared.
//!
//! Each launch numbers its threads after those of the last, so what earlier ones left reads as empty.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::ThreadId;
use crate::memory;

/// An access as plain words, the first of which is its thread.
pub type Slot = [u32; 3];

struct Pool {
    /// By the logarithm of their length.
    unused: [Vec<Vec<Slot>>; 64],
    /// How many threads have been numbered.
    threads: u64,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { unused: [const { Vec::new() }; 64], threads: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of a launch's first thread.
pub fn number_threads(count: u64) -> ThreadId {
    let mut pool = pool();
    if pool.threads.saturating_add(count) >= ThreadId::MAX.into() {
        pool.unused.iter_mut().for_each(Vec::clear);
        pool.threads = 0;
    }
    let first = pool.threads + 1;
    pool.threads = pool.threads.saturating_add(count);
    first as ThreadId
}

#[derive(Default)]
pub struct Slots(Vec<Slot>);

impl Slots {
    /// At least so many, none of which is of this launch. They cost nothing until they are touched.
    #[cold]
    pub fn new(count: usize) -> Self {
        let length = count.next_power_of_two();
        let slots = pool().unused[length.ilog2() as usize].pop();
        let slots = slots.unwrap_or_else(|| vec![[0; 3]; length]);
        let start = slots.as_ptr() as usize;
        memory::use_huge_pages(&(start..start + count * size_of::<Slot>()));
        Self(slots)
    }

    /// Keeps them for a later launch. This one's accesses are in them.
    pub fn retire(self) {
        if let Some(class) = self.0.len().checked_ilog2() {
            pool().unused[class as usize].push(self.0);
        }
    }
}

impl Deref for Slots {
    type Target = [Slot];

    #[inline(always)]
    fn deref(&self) -> &[Slot] {
        &self.0
    }
}

impl DerefMut for Slots {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Slot] {
        &mut self.0
    }
}

#[test]
fn nothing_is_kept_when_the_numbers_start_again() {
    let first = number_threads(10);
    let mut slots = Slots::new(3);
    slots[0] = [first, 0, 0];
    slots.retire();
    assert_eq!(number_threads(10), first + 10);
    assert_eq!(number_threads(u64::from(ThreadId::MAX) - 15), 1);
    assert_eq!(Slots::new(3)[0], [0; 3]);
}
