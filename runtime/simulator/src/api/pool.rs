//! The blocks that lie idle in the runtime's pool.
//!
//! Each leaves the device's memory as if it were freed, and comes back as a new allocation of exactly
//! the size that is wanted, full of garbage. So the pool hides no fault, and saves only driver calls.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::queue::Mark;
use super::work::Work;
use super::{Driver, Handle};
use crate::fault;
use crate::host::{Origin, visit};
use crate::settings::MAX_DEVICES;

/// Work that holds on to more than this runs before the same memory is taken again.
const MOST_DOUBLED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Shelf {
    /// By the handle that stands for each: its device, its size, and the work that frees it.
    blocks: HashMap<Handle, (usize, usize, Vec<Mark>)>,
    /// The allocations that go once the work of several streams is done.
    pub leaving: Vec<(usize, Vec<Mark>, Origin)>,
    pub bytes: [usize; MAX_DEVICES],
    /// The allocations that have been split, by their starts: the end, and how many pieces are left.
    slabs: BTreeMap<usize, (usize, usize)>,
}

impl Shelf {
    /// The start of the split allocation that holds these bytes.
    pub fn slab(&self, span: &Range<usize>) -> Option<usize> {
        let (start, (end, _)) = self.slabs.range(..=span.start).next_back()?;
        (span.end <= *end).then_some(*start)
    }

    pub fn remove(&mut self, block: Handle) -> Option<(usize, usize, Vec<Mark>)> {
        self.blocks.remove(&block).inspect(|&(device, bytes, _)| self.bytes[device] -= bytes)
    }
}

impl Driver {
    pub(super) fn split(&mut self, pieces: &[[usize; 2]]) {
        let Some(whole) = self.memory.split(pieces) else {
            fault::stop("the runtime splits what is no allocation");
        };
        pieces.iter().for_each(|&[start, bytes]| visit::add_allocation(start..start + bytes));
        self.shelf.slabs.insert(whole.start, (whole.end, pieces.len()));
    }

    pub(super) fn release_leaving(&mut self) {
        let is_free =
            |it: &mut (_, Vec<Mark>, _)| it.1.iter().all(|&mark| self.queues.is_done(mark));
        for (address, _, origin) in Vec::from_iter(self.shelf.leaving.extract_if(.., is_free)) {
            self.release(address, origin);
        }
    }

    pub(super) fn shelve(&mut self, address: usize, streams: &[Handle]) -> Handle {
        let region = self.memory.find(address, 1);
        let (device, mut bytes) = region.map_or((0, 0), |it| (it.device.unwrap_or(0), it.length));
        let streams = streams.iter().filter_map(|&it| self.stream(it).ok());
        let busy = Vec::from_iter(streams.filter(|&it| !self.queues.before(it).is_empty()));
        let mut freeing = Vec::from_iter(busy.iter().flat_map(|&it| self.queues.before(it)));
        match busy[..] {
            [] => _ = self.release(address, visit::origin()),
            [stream] => freeing = vec![self.enqueue(stream, Work::Free(address))],
            _ => self.shelf.leaving.push((address, freeing.clone(), visit::origin())),
        }
        if let Some(start) = self.shelf.slab(&(address..address + 1))
            && let Some((end, pieces)) = self.shelf.slabs.remove(&start)
        {
            bytes = end - start;
            if pieces > 1 {
                self.shelf.slabs.insert(start, (end, pieces - 1));
                return 0;
            }
        }
        let block = self.new_handle();
        self.shelf.blocks.insert(block, (device, bytes, freeing));
        self.shelf.bytes[device] += bytes;
        block
    }

    pub(super) fn reuse(&mut self, block: Handle, bytes: usize) -> usize {
        let reused = self.shelf.remove(block).and_then(|(device, before, freeing)| {
            self.due.extend(freeing.into_iter().filter(|_| before > MOST_DOUBLED_BYTES));
            self.place(bytes.max(1), crate::memory::Kind::Allocation, device)
        });
        reused.unwrap_or_else(|| fault::stop("a block of the runtime's pool cannot be used again"))
    }
}
