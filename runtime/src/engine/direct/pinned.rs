//! The pinned memory that a device's copies pass through, and that its kernels leave results in.

use std::ops::Range;

use super::lanes::FIRST;
use crate::engine::cuda::{Driver, Error};
use crate::engine::target::Target;

/// The first lane has this much for good. No other takes more for its short copies.
const STAGING_BYTES: usize = 8 << 20;
/// The driver's own staging overlaps the two halves of a longer copy.
pub const MOST_STAGED_BYTES: usize = 1 << 20;
/// The other lanes borrow buffers of at least this size, up to a total.
const BUFFER_BYTES: usize = 2 << 20;
const MOST_BORROWED_BYTES: usize = 128 << 20;
/// Each has a cache line of its own.
pub const RESULT_BYTES: usize = 128;
const RESULTS: usize = 512;

#[derive(Default)]
struct Staging {
    buffers: Vec<Range<usize>>,
    /// Of the last.
    used_bytes: usize,
}

pub struct Pinned {
    /// The first is the first lane's buffer, and after it the places for results.
    allocations: Vec<Range<usize>>,
    /// By lane.
    staging: Vec<Staging>,
    spare: Vec<Range<usize>>,
    /// Places in the host's memory that kernels can write, and that no queued work uses.
    pub free_results: Vec<usize>,
}

fn allocate(target: Target, bytes: usize) -> Result<Range<usize>, Error> {
    const PORTABLE_AND_MAPPED: u32 = 3;
    let driver = &target.devices.driver;
    driver.enter(target.gpu())?;
    // SAFETY: the thread has a context, and the driver writes one address.
    let start =
        driver.make(|it| unsafe { (driver.allocate_pinned)(it, bytes, PORTABLE_AND_MAPPED) });
    start.map(|start| start..start + bytes)
}

impl Pinned {
    pub fn new(target: Target) -> Result<Self, Error> {
        let whole = allocate(target, STAGING_BYTES + RESULTS * RESULT_BYTES)?;
        let buffer = whole.start..whole.start + STAGING_BYTES;
        let free_results = (buffer.end..whole.end).step_by(RESULT_BYTES).rev().collect();
        let staging = vec![Staging { buffers: vec![buffer], used_bytes: 0 }];
        Ok(Self { allocations: vec![whole], staging, spare: Vec::new(), free_results })
    }

    /// Whether an address lies in it, as one in an undefined pointer may.
    pub fn owns(&self, address: usize) -> bool {
        self.allocations.iter().any(|it| (it.start..=it.end).contains(&address))
    }

    /// A place that lasts until the lane is next [empty](Self::clear), if there is room.
    pub fn stage(&mut self, target: Target, lane: usize, bytes: usize) -> Option<usize> {
        self.staging.resize_with(self.staging.len().max(lane + 1), Staging::default);
        let Staging { buffers, used_bytes } = &self.staging[lane];
        if buffers.last().is_none_or(|last| used_bytes + bytes > last.len()) {
            let is_full =
                buffers.len() * BUFFER_BYTES >= STAGING_BYTES && bytes <= MOST_STAGED_BYTES;
            let buffer = (lane != FIRST && !is_full).then(|| self.borrow(target, bytes))??;
            self.staging[lane].buffers.push(buffer);
            self.staging[lane].used_bytes = 0;
        }
        let Staging { buffers, used_bytes } = &mut self.staging[lane];
        let offset = std::mem::replace(used_bytes, *used_bytes + bytes.next_multiple_of(64));
        Some(buffers.last()?.start + offset)
    }

    fn borrow(&mut self, target: Target, bytes: usize) -> Option<Range<usize>> {
        let fitting = self.spare.iter().enumerate().filter(|(_, it)| it.len() >= bytes);
        if let Some((index, _)) = fitting.min_by_key(|(_, it)| it.len()) {
            return Some(self.spare.swap_remove(index));
        }
        let bytes = bytes.next_multiple_of(BUFFER_BYTES);
        let total: usize = self.allocations[1..].iter().map(Range::len).sum();
        let buffer =
            (total + bytes <= MOST_BORROWED_BYTES).then(|| allocate(target, bytes))?.ok()?;
        self.allocations.push(buffer.clone());
        Some(buffer)
    }

    /// No work of this lane needs its places any more.
    pub fn clear(&mut self, lane: usize) {
        let Some(staging) = self.staging.get_mut(lane) else { return };
        staging.used_bytes = 0;
        if lane != FIRST {
            self.spare.append(&mut staging.buffers);
        }
    }

    /// # Safety
    /// No work is queued, and none will be.
    pub unsafe fn close(&mut self, driver: &Driver) {
        // SAFETY: the caller's promise.
        self.allocations.drain(..).for_each(|it| _ = unsafe { (driver.free_pinned)(it.start) });
    }
}
