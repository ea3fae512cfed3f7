//! Device memory that is kept for reuse, since the driver is slow to allocate, and waits to free.
//!
//! Each block is an allocation of the driver's, as GPU-aware MPI needs, or a piece of one, a *slab*.
//! A block is used again only by work that is ordered after its last use, so that reuse needs no
//! wait. The exception is a block whose address the program has had, and may have given to any stream.

use std::collections::BTreeMap;
use std::ops::Range;

use super::target::Target;
use crate::observer;

/// A queue gets a new block in place of one that another still uses, until there are so many of those.
const MOST_BUSY: usize = 4;

/// Some work in one of an engine's streams.
#[derive(Clone, Copy)]
pub struct Mark {
    pub lane: usize,
    pub work: u64,
}

/// How an engine's next work stands to what it has queued. By default it has one stream.
pub trait Order {
    fn is_async(&self) -> bool {
        false
    }

    fn comes_after(&self, _mark: Mark) -> bool {
        true
    }

    /// Makes all later work come after this.
    fn raise_fence(&mut self, _mark: Mark) {}

    fn stream(&self, lane: usize) -> usize;
}

pub struct Pool {
    most_idle_bytes: usize,
    idle_bytes: usize,
    /// By address.
    used: BTreeMap<usize, Block>,
    /// By size, and by when they were given back: the address, and the work that may use it.
    idle: BTreeMap<(usize, u64), (usize, Vec<Mark>)>,
    returns: u64,
    /// By address, how many pieces of each are in use, and the work that may use the others.
    slabs: BTreeMap<usize, (usize, Vec<Mark>)>,
}

#[derive(Clone)]
struct Block {
    wanted: usize,
    /// Those of the whole allocation.
    bytes: usize,
    slab: Option<usize>,
    /// The work that may have used it for something else.
    earlier_work: Vec<Mark>,
    is_lent: bool,
}

/// At most an eighth more, so that arrays of nearly one size share their blocks.
fn block_bytes(wanted: usize) -> Option<usize> {
    const SMALLEST_STEP: usize = 512;
    const PAGE: usize = 2 << 20;
    let step = (wanted.checked_next_power_of_two()? / 16).clamp(SMALLEST_STEP, PAGE);
    wanted.max(1).checked_next_multiple_of(step)
}

impl Pool {
    pub fn new(most_idle_bytes: usize) -> Self {
        let (used, idle, slabs) = Default::default();
        Self { most_idle_bytes, idle_bytes: 0, used, idle, returns: 0, slabs }
    }

    pub fn idle_bytes(&self) -> usize {
        self.idle_bytes
    }

    /// The idle block for this size that holds the current lane up least.
    fn fitting(&self, bytes: usize, lanes: &impl Order) -> Option<(usize, u64)> {
        let all = self.idle.range((bytes, 0)..=(bytes + bytes / 4, u64::MAX));
        let is_free = |users: &[Mark]| users.iter().all(|&it| lanes.comes_after(it));
        let free = all.clone().find(|(_, (_, users))| is_free(users));
        let takes_busy = || !lanes.is_async() || all.clone().nth(MOST_BUSY - 1).is_some();
        free.or_else(|| all.clone().next().filter(|_| takes_busy())).map(|it| *it.0)
    }

    /// `None` if the device has no room, even without the idle blocks.
    pub fn take(&mut self, target: Target, wanted: usize, lanes: &mut impl Order) -> Option<usize> {
        let bytes = block_bytes(wanted)?;
        let fitting = self.fitting(bytes, lanes).and_then(|key| self.idle.remove_entry(&key));
        let (address, bytes, earlier_work) = match fitting {
            Some((key, (address, work))) => {
                for &mark in &work {
                    // What a synchronous construct maps may next be used in any queue.
                    if !lanes.comes_after(mark) || !lanes.is_async() {
                        lanes.raise_fence(mark);
                    }
                }
                self.idle_bytes -= key.0;
                (observer::reuse(address, wanted), key.0, work)
            }
            None => {
                // The simulator checks each access against the size.
                let asked = if observer::is_present() { wanted.max(1) } else { bytes };
                let allocate = || target.devices.driver.allocate(target.gpu(), asked).ok();
                let address = allocate().or_else(|| self.shrink(target, 0).then(allocate)?)?;
                (address, bytes, Vec::new())
            }
        };
        self.used
            .insert(address, Block { wanted, bytes, slab: None, earlier_work, is_lent: false });
        Some(address)
    }

    /// Makes a block of each of these pieces of one that has just been taken, and starts as the first does.
    pub fn split(&mut self, pieces: &[Range<usize>]) {
        let slab = pieces.first().map(|piece| piece.start);
        let Some((start, whole)) = slab.and_then(|it| self.used.remove_entry(&it)) else { return };
        self.used.extend(
            pieces.iter().map(|it| (it.start, Block { wanted: it.len(), slab, ..whole.clone() })),
        );
        self.slabs.insert(start, (pieces.len(), Vec::new()));
        observer::split(pieces);
    }

    /// The slab that the block at this address is a piece of.
    pub fn slab(&self, address: usize) -> Option<usize> {
        self.used.get(&address)?.slab
    }

    /// Notes that the program gets an address, and gives the work that must be done before that.
    pub fn lend(&mut self, address: usize) -> Vec<Mark> {
        let block = self.block(address).and_then(|span| self.used.get_mut(&span.start));
        block.map_or_else(Vec::new, |block| {
            block.is_lent = true;
            std::mem::take(&mut block.earlier_work)
        })
    }

    /// Says whether it is one of the pool's blocks. No later work than that of its `users` needs it.
    pub fn give_back(
        &mut self,
        target: Target,
        address: usize,
        mut users: Vec<Mark>,
        lanes: &impl Order,
    ) -> bool {
        let Some(Block { bytes, slab, is_lent, .. }) = self.used.remove(&address) else {
            return false;
        };
        if is_lent {
            // The driver's own free would wait too. An error is reported by the stream's next wait.
            let _ = target.devices.driver.wait_for_device(target.gpu());
            users.clear();
        }
        let start = slab.unwrap_or(address);
        let block = observer::shelve(start, address, users.iter().map(|it| lanes.stream(it.lane)));
        if let Some((pieces, others)) = self.slabs.remove(&start) {
            users.extend(others);
            users.sort_unstable_by_key(|it| (it.lane, u64::MAX - it.work));
            users.dedup_by_key(|it| it.lane);
            if pieces > 1 {
                self.slabs.insert(start, (pieces - 1, users));
                return true;
            }
        }
        self.returns += 1;
        self.idle.insert((bytes, self.returns), (block, users));
        self.idle_bytes += bytes;
        if self.idle_bytes > self.most_idle_bytes {
            self.shrink(target, self.most_idle_bytes / 4 * 3);
        }
        true
    }

    /// The bytes in use of the block that holds an address, or ends at it.
    pub fn block(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &Block { wanted, .. }) = self.used.range(..=address).next_back()?;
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
        let _ = driver.wait_for_device(target.gpu());
        let mut keys = Vec::from_iter(self.idle.keys().copied());
        keys.sort_unstable_by_key(|(_, returned)| *returned);
        for key in keys {
            if self.idle_bytes <= bytes {
                break;
            }
            self.idle_bytes -= key.0;
            if let Some((address, _)) = self.idle.remove(&key) {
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
