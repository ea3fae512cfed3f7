//! The device heap, charged as on a GPU.
//!
//! Threads run one after another here, and a GPU runs all those that it can hold at once. So what a
//! thread frees stays taken until its block would have made room for another.

use std::collections::VecDeque;

use super::{Launch, with};
use crate::memory::Kind;

/// What `malloc` in kernels draws on.
pub struct Heap {
    pub limit: usize,
    /// A kernel that may allocate has been launched, which fixes the limit.
    pub is_made: bool,
    used: usize,
}

impl Default for Heap {
    fn default() -> Self {
        Self { limit: 8 << 20, is_made: false, used: 0 }
    }
}

/// What the blocks that would be resident have freed, and only the same threads can use again.
pub struct Residents {
    most_blocks: usize,
    /// For each block before the present one.
    earlier: VecDeque<usize>,
    present: usize,
    bytes: usize,
}

impl Residents {
    pub fn new(most_blocks: usize) -> Self {
        Self { most_blocks, earlier: VecDeque::new(), present: 0, bytes: 0 }
    }

    pub fn end_block(&mut self) {
        self.earlier.push_back(std::mem::take(&mut self.present));
        if self.earlier.len() >= self.most_blocks {
            self.bytes -= self.earlier.pop_front().unwrap_or(0);
        }
    }
}

pub extern "C" fn malloc(size: usize) -> usize {
    with(|launch| {
        launch.gather();
        launch.tally(|counts| {
            counts.heap_calls += 1;
            counts.heap_bytes = counts.heap_bytes.saturating_add(size as u64);
        });
        let Launch { job, threads, current, residents, .. } = launch;
        let freed = &mut threads[*current].freed_bytes;
        let reused = size.min(*freed);
        let taken = (job.heap.used + residents.bytes - reused).checked_add(size)?;
        (taken <= job.heap.limit).then_some(())?;
        let address = job.memory.allocate(size, Kind::Heap, job.device, job.random)?;
        job.heap.used += size;
        *freed -= reused;
        residents.present -= reused;
        residents.bytes -= reused;
        Some(address)
    })
    .unwrap_or(0)
}

pub extern "C" fn free(address: usize) {
    if address == 0 {
        return;
    }
    with(|launch| {
        launch.gather();
        launch.tally(|counts| counts.heap_calls += 1);
        launch.settle_writes();
        let Some(size) = launch.job.memory.free(address, Kind::Heap) else {
            let place = launch.job.memory.describe(address, 1);
            launch.fail(format_args!("free of an address {place}"));
        };
        launch.job.heap.used = launch.job.heap.used.saturating_sub(size);
        launch.threads[launch.current].freed_bytes += size;
        launch.residents.present += size;
        launch.residents.bytes += size;
        launch.grants.revoke_heap();
        launch.regions.forget(address);
    });
}
