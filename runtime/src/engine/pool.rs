//! Device memory that is kept for reuse, since the driver is slow to allocate, and waits to free.
//!
//! Each block is an allocation of the driver's, as GPU-aware MPI needs. A block is used again only by
//! work that is queued later on the same stream, so that reuse needs no wait.

use std::collections::BTreeMap;
use std::ops::Range;

use super::target::Target;
use crate::observer;

pub struct Pool {
    /// The stream that orders all uses of its blocks.
    stream: usize,
    most_idle_bytes: usize,
    idle_bytes: usize,
    /// By address: the bytes that were asked for, and those of the block.
    used: BTreeMap<usize, (usize, usize)>,
    /// By size, and by when they were given back.
    idle: BTreeMap<(usize, u64), usize>,
    returns: u64,
}

/// At most an eighth more, so that arrays of nearly one size share their blocks.
fn block_bytes(wanted: usize) -> Option<usize> {
    const SMALLEST_STEP: usize = 512;
    const PAGE: usize = 2 << 20;
    let step = (wanted.checked_next_power_of_two()? / 16).clamp(SMALLEST_STEP, PAGE);
    wanted.max(1).checked_next_multiple_of(step)
}

impl Pool {
    pub fn new(stream: usize, most_idle_bytes: usize) -> Self {
        let (used, idle) = Default::default();
        Self { stream, most_idle_bytes, idle_bytes: 0, used, idle, returns: 0 }
    }

    /// `None` if the device has no room, even without the idle blocks.
    pub fn take(&mut self, target: Target, wanted: usize) -> Option<usize> {
        let bytes = block_bytes(wanted)?;
        let fitting = self.idle.range((bytes, 0)..=(bytes + bytes / 4, u64::MAX)).next();
        let (address, bytes) = match fitting.map(|(key, address)| (*key, *address)) {
            Some((key, address)) => {
                self.idle.remove(&key);
                self.idle_bytes -= key.0;
                (observer::reuse(address, wanted), key.0)
            }
            None => {
                // The simulator checks each access against the size.
                let asked = if observer::is_present() { wanted.max(1) } else { bytes };
                let allocate = || target.devices.driver.allocate(target.gpu(), asked).ok();
                let address = allocate().or_else(|| self.shrink(target, 0).then(allocate)?)?;
                (address, bytes)
            }
        };
        self.used.insert(address, (wanted, bytes));
        Some(address)
    }

    /// Says whether it is one of the pool's blocks. All that uses it has been queued.
    pub fn give_back(&mut self, target: Target, address: usize) -> bool {
        let Some((_, bytes)) = self.used.remove(&address) else { return false };
        self.returns += 1;
        self.idle.insert((bytes, self.returns), observer::shelve(address, self.stream));
        self.idle_bytes += bytes;
        if self.idle_bytes > self.most_idle_bytes {
            self.shrink(target, self.most_idle_bytes / 4 * 3);
        }
        true
    }

    pub fn has_idle(&self) -> bool {
        !self.idle.is_empty()
    }

    /// The bytes in use of the block that holds an address, or ends at it.
    pub fn block(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &(wanted, _)) = self.used.range(..=address).next_back()?;
        (address <= start + wanted).then_some(start..start + wanted)
    }

    /// Frees the blocks that have lain idle longest, until no more than `bytes` do. Says whether
    /// there were any.
    pub fn shrink(&mut self, target: Target, bytes: usize) -> bool {
        if self.idle_bytes <= bytes {
            return false;
        }
        let driver = &target.devices.driver;
        // An error of queued work is reported by the next wait of its owner.
        let _ = driver.enter(target.gpu()).and_then(|()| driver.wait(self.stream));
        let mut keys = Vec::from_iter(self.idle.keys().copied());
        keys.sort_unstable_by_key(|(_, returned)| *returned);
        for key in keys {
            if self.idle_bytes <= bytes {
                break;
            }
            self.idle_bytes -= key.0;
            if let Some(address) = self.idle.remove(&key) {
                // SAFETY: it came from `allocate`, and the work that used it is done.
                unsafe { driver.free(address) };
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_wastes_little_at_any_size() {
        let sizes = [0, 1, 513, 8192, 65_537, 1 << 30, (1 << 30) + 1, usize::MAX];
        let blocks = [512, 512, 1024, 8192, 73_728, 1 << 30, (1 << 30) + (2 << 20)];
        assert!(sizes.into_iter().filter_map(block_bytes).eq(blocks));
    }
}
