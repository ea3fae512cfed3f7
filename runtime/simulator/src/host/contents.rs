//! Follows what becomes of the bytes that are copied, to find the copies that achieve nothing.
//!
//! It keeps three bits for each byte on a device, and a hash for each host range whose mapping has
//! been removed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fixedbitset::FixedBitSet;
use rangemap::RangeMap;
use rex_abi::observer::variable;
use rex_profile::Line;
use rex_profile::host::Waste;
use rex_profile::kernel::Action;

use super::{Account, Direction, Run, is_profiled};
use crate::memory::{Kind, Memory, Window};

pub struct Contents {
    /// By their starts.
    blocks: BTreeMap<usize, Block>,
    /// By device, and by their starts on the host. They do not overlap there.
    removed: BTreeMap<(usize, usize), (Moved, blake3::Hash)>,
}

/// An allocation or a device variable. Ranges in it are offsets.
struct Block {
    start: usize,
    device: usize,
    /// The bytes that have been copied, either way.
    copied: FixedBitSet,
    /// Those that the device has written since.
    written: FixedBitSet,
    /// Those that still hold what a copy brought, of which nothing has been used.
    unused: FixedBitSet,
    /// Those copies by their numbers, and where no later one has replaced each.
    sends: BTreeMap<u64, Send>,
    senders: RangeMap<usize, u64>,
    last_send: u64,
    /// By their starts on the device. They do not overlap there.
    moved: BTreeMap<usize, Moved>,
}

struct Send {
    account: Account,
    bytes: usize,
    /// From its first byte to its last.
    span: Range<usize>,
    is_overwritten: bool,
}

/// A range that has been copied, and the latest copy within it.
#[derive(Clone)]
struct Moved {
    run: Run,
    direction: Direction,
    line: Option<Line>,
    name: Arc<str>,
}

impl Moved {
    fn again(moved: Option<&Self>, still_mapped: bool) -> Waste {
        let came_back = moved.is_some_and(|moved| moved.direction == Direction::ToHost);
        Waste::SentAgain {
            still_mapped,
            came_back,
            last_moved: moved.and_then(|it| it.line.clone()),
        }
    }
}

/// # Safety
/// They can be read, and do not change while the result is in use.
unsafe fn bytes<'a>(range: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) }
}

fn is_one_value(data: &[u8]) -> bool {
    const LARGEST: usize = 16;
    data.iter().zip(data.iter().skip(LARGEST)).all(|(one, later)| one == later)
}

impl Block {
    fn offsets(&self, range: Range<usize>) -> Range<usize> {
        range.start - self.start..range.end.min(self.start + self.copied.len()) - self.start
    }

    /// The copies whose bytes lie here have been of use.
    fn read(&mut self, range: Range<usize>) {
        if self.sends.is_empty() || !self.unused.contains_any_in_range(range.clone()) {
            return;
        }
        let used = self.senders.overlapping(&range).filter(|(piece, _)| {
            self.unused
                .contains_any_in_range(piece.start.max(range.start)..piece.end.min(range.end))
        });
        for number in Vec::from_iter(used.map(|(_, number)| *number)) {
            let Some(send) = self.sends.remove(&number) else { continue };
            for piece in Vec::from_iter(self.pieces(number, &send.span)) {
                self.unused.remove_range(piece.clone());
                self.senders.remove(piece);
            }
        }
    }

    fn pieces(&self, number: u64, span: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let own = self.senders.overlapping(span.clone()).filter(move |it| *it.1 == number);
        own.map(|(piece, _)| piece.clone())
    }

    fn write(&mut self, range: Range<usize>) {
        self.written.insert_range(range.clone());
        if !self.sends.is_empty() {
            self.unused.remove_range(range);
        }
    }

    /// Notes the unused copies that the device has written over here, before `written` forgets it.
    fn note_overwritten(&mut self, range: &Range<usize>) {
        for (piece, number) in self.senders.overlapping(range) {
            let shared = piece.start.max(range.start)..piece.end.min(range.end);
            if let Some(send) = self.sends.get_mut(number) {
                send.is_overwritten |= self.written.contains_any_in_range(shared);
            }
        }
    }

    /// Ends the time of the bytes that are here.
    fn replace(&mut self, range: Range<usize>) {
        self.note_overwritten(&range);
        let numbers = Vec::from_iter(self.senders.overlapping(&range).map(|it| *it.1));
        self.senders.remove(range.clone());
        self.unused.remove_range(range);
        for number in numbers {
            let is_gone = |send: &Send| self.pieces(number, &send.span).next().is_none();
            if self.sends.get(&number).is_some_and(is_gone)
                && let Some(Send { account, bytes, is_overwritten, .. }) =
                    self.sends.remove(&number)
            {
                account.add_waste(Waste::NeverRead { overwritten: is_overwritten }, bytes);
            }
        }
    }

    /// Whether none of these bytes is left from before the allocation.
    fn is_defined(&self, mut range: Range<usize>) -> bool {
        self.copied.contains_all_in_range(range.clone())
            || range.all(|byte| self.copied[byte] || self.written[byte])
    }

    fn moved_around(&mut self, address: usize) -> Option<&mut Moved> {
        let (_, moved) = self.moved.range_mut(..=address).next_back()?;
        moved.run.on_device().contains(&address).then_some(moved)
    }

    fn note_copy(&mut self, run: Run, direction: Direction, account: &Account) {
        let range = self.offsets(run.on_device());
        self.note_overwritten(&range);
        self.copied.insert_range(range.clone());
        self.written.remove_range(range);
        let (line, name) = (account.place.line.clone(), account.listing.name.clone());
        match self.moved_around(run.device) {
            Some(around)
                if run.on_device().end <= around.run.on_device().end
                    && run.host.wrapping_sub(around.run.host) == run.device - around.run.device =>
            {
                (around.direction, around.line) = (direction, line);
            }
            around => {
                let first = around.map_or(run.device, |around| around.run.device);
                while let Some((&start, _)) = self.moved.range(first..run.on_device().end).next() {
                    self.moved.remove(&start);
                }
                self.moved.insert(run.device, Moved { run, direction, line, name });
            }
        }
    }
}

static CONTENTS: Mutex<Contents> =
    Mutex::new(Contents { blocks: BTreeMap::new(), removed: BTreeMap::new() });

/// Judges the copies that are still unused.
pub fn finish() {
    if let Some(mut contents) = Contents::lock() {
        contents.blocks.values_mut().for_each(|block| block.replace(0..block.copied.len()));
    }
}

fn block<'a>(
    blocks: &'a mut BTreeMap<usize, Block>,
    address: usize,
    memory: &Memory,
) -> Option<&'a mut Block> {
    let is_followed = |kind| matches!(kind, Kind::Allocation | Kind::Global);
    let region = memory.find(address, 1).filter(|region| is_followed(region.kind))?;
    Some(blocks.entry(region.start).or_insert_with(|| Block {
        start: region.start,
        device: region.device.unwrap_or(0),
        copied: FixedBitSet::with_capacity(region.length),
        written: FixedBitSet::with_capacity(region.length),
        unused: FixedBitSet::with_capacity(region.length),
        sends: BTreeMap::new(),
        senders: RangeMap::new(),
        last_send: 0,
        moved: BTreeMap::new(),
    }))
}

impl Contents {
    /// There is none without a profile.
    pub fn lock() -> Option<MutexGuard<'static, Self>> {
        is_profiled().then(|| CONTENTS.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A device accesses `size` bytes at each of these rising addresses.
    pub fn access(&mut self, addresses: &[usize], size: usize, action: Action, memory: &Memory) {
        let mut last: Option<&mut Block> = None;
        for run in addresses.chunk_by(|before, next| *next <= before + size) {
            // Device variables may lie next to each other.
            let (mut start, end) = (run[0], run[run.len() - 1] + size);
            while start < end {
                if last.as_ref().is_none_or(|block| start >= block.start + block.copied.len()) {
                    last = block(&mut self.blocks, start, memory);
                }
                let Some(block) = &mut last else { break };
                let range = block.offsets(start..end);
                start += range.len();
                if action != Action::Write {
                    block.read(range.clone());
                }
                if action != Action::Read {
                    block.write(range);
                }
            }
        }
    }

    /// A copy is about to be made. One of the runtime's own has no account, and needs what is there.
    ///
    /// # Safety
    /// Both sides of the runs can be read. On the device they rise, in one region.
    pub unsafe fn copy(
        &mut self,
        direction: Direction,
        runs: &[Run],
        account: Option<&Account>,
        memory: &Memory,
    ) {
        let Some(block) = runs.first().and_then(|it| block(&mut self.blocks, it.device, memory))
        else {
            return;
        };
        let ranges = Vec::from_iter(runs.iter().map(|run| block.offsets(run.on_device())));
        let Some(account) = account else {
            for range in ranges {
                block.read(range.clone());
                block.copied.insert_range(range);
            }
            return;
        };
        let total = runs.iter().map(|run| run.bytes).sum();
        // SAFETY: the caller's promise.
        let are_equal = runs.iter().all(|it| unsafe { bytes(it.data()) == bytes(it.on_device()) });
        let waste = if direction == Direction::ToHost {
            let written = ranges.iter().any(|it| block.written.contains_any_in_range(it.clone()));
            ranges.into_iter().for_each(|range| block.read(range));
            are_equal.then_some(Waste::BackUnchanged { written })
        } else if are_equal && ranges.iter().all(|range| block.is_defined(range.clone())) {
            Some(Moved::again(block.moved_around(runs[0].device).as_deref(), true))
        } else {
            let had = |run: &Run| {
                let (moved, hash) = self.removed.get(&(block.device, run.host))?;
                let is_new = !block.is_defined(block.offsets(run.on_device()));
                // SAFETY: the caller's promise.
                let data = unsafe { bytes(run.data()) };
                // Another variable may have got the address, and be filled with the same value.
                let is_other = || {
                    variable(&moved.name) != variable(&account.listing.name) && is_one_value(data)
                };
                let is_same = || blake3::hash(data) == *hash && !is_other();
                (is_new && moved.run.bytes == run.bytes && is_same()).then_some(moved)
            };
            let earlier = runs.iter().map(had).collect::<Option<Vec<_>>>();
            ranges.iter().for_each(|range| block.replace(range.clone()));
            if earlier.is_none() {
                block.last_send += 1;
                let (account, span) =
                    (account.clone(), ranges[0].start..ranges[runs.len() - 1].end);
                let send = Send { account, bytes: total, span, is_overwritten: false };
                block.sends.insert(block.last_send, send);
                for range in ranges {
                    block.written.remove_range(range.clone());
                    block.unused.insert_range(range.clone());
                    block.senders.insert(range, block.last_send);
                }
            }
            earlier.map(|moved| Moved::again(moved.first().copied(), false))
        };
        runs.iter().for_each(|run| block.note_copy(*run, direction, account));
        if let Some(waste) = waste {
            account.add_waste(waste, total);
        }
    }

    /// The allocation that starts here is about to be freed.
    pub fn free(&mut self, start: usize) {
        let Some(mut block) = self.blocks.remove(&start) else { return };
        let _window = Window::open(start..start + block.copied.len());
        for moved in std::mem::take(&mut block.moved).into_values() {
            let (device, on_host) = (block.device, moved.run.on_host());
            while let Some((&key, (other, _))) =
                self.removed.range((device, 0)..(device, on_host.end)).next_back()
                && other.run.on_host().end > on_host.start
            {
                self.removed.remove(&key);
            }
            // If this copy is waste, the next one of the same bytes is the first that may not be.
            let is_waste = moved.direction == Direction::ToDevice
                && block.senders.overlaps(&block.offsets(moved.run.on_device()));
            if !is_waste {
                // SAFETY: the range is part of the allocation, which is open.
                let hash = blake3::hash(unsafe { bytes(moved.run.on_device()) });
                self.removed.insert((device, on_host.start), (moved, hash));
            }
        }
        block.replace(0..block.copied.len());
    }
}
