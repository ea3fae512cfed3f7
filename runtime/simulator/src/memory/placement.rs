//! Where allocations go in the arena, and when their pages are given back.
//!
//! Overruns need a gap to land in, and a wide one costs a small allocation a page of its own. So a
//! program's first few thousand get wide gaps, and any more are packed.

use std::ops::Range;

use super::arena::{self, ARENA, PAGE, PIECE};
use super::{Kind, Memory};

pub const LARGEST_GAP: usize = 1 << 20;
/// While there are fewer regions than this, all gaps are wide.
const MOST_SPACED: usize = 4096;
/// Freed memory is given back once there is this much.
const RELEASE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Placement {
    /// Allocation goes round the arena, so that a freed address stays invalid for long.
    cursor: usize,
    /// What has been freed, and still has its pages.
    freed: Vec<Range<usize>>,
    freed_bytes: usize,
}

fn wide_gap(length: usize) -> usize {
    length.clamp(PAGE, LARGEST_GAP).next_multiple_of(PAGE)
}

impl Memory {
    /// Finds room with a gap on both sides, aligned as a GPU would align it.
    pub(super) fn place(&mut self, length: usize, kind: Kind) -> Option<usize> {
        let alignment = if kind == Kind::Heap { 32 } else { 256 };
        let is_spaced = self.regions.len() < MOST_SPACED;
        let gap = |length: usize| match is_spaced || length >= PAGE {
            true => wide_gap(length),
            false => length.max(64),
        };
        // Threads that each take a block and free it again share pages.
        let after_freed =
            if kind == Kind::Heap { length.clamp(64, LARGEST_GAP) } else { gap(length) };
        for from in [ARENA.start + self.placement.cursor, ARENA.start] {
            let mut start = (from + after_freed).next_multiple_of(alignment);
            while start + length + gap(length) <= ARENA.end {
                let before = self.at_or_before(start + length + gap(length));
                let before = before.filter(|region| ARENA.contains(&region.start));
                let clear = before.map_or(0, |it| it.end() + gap(it.length) + gap(length));
                if clear <= start {
                    self.placement.cursor = start + length.max(1) - ARENA.start;
                    return Some(start);
                }
                start = clear.next_multiple_of(alignment);
            }
            self.release_freed();
        }
        None
    }

    /// A region that was here has been freed.
    pub(super) fn vacate(&mut self, range: Range<usize>) {
        self.placement.freed_bytes += range.len().max(PAGE);
        self.placement.freed.push(range);
        if self.placement.freed_bytes >= RELEASE_BYTES {
            self.release_freed();
        }
    }

    fn release_freed(&mut self) {
        let mut freed = std::mem::take(&mut self.placement.freed);
        self.placement.freed_bytes = 0;
        freed.sort_unstable_by_key(|range| range.start);
        freed.dedup_by(|next, run| {
            let joins = next.start < run.end + PIECE && self.is_empty(run.end..next.start);
            run.end = if joins { next.end } else { run.end };
            joins
        });
        for run in freed {
            let [pages, pieces] = [PAGE, PIECE].map(|unit| self.empty_units(&run, unit));
            if !pages.is_empty() {
                self.pieces.release_pages(&pages);
            }
            if !pieces.is_empty() {
                self.pieces.release(pieces);
            }
        }
    }

    /// The units that an empty range touches, but for a first or last one that holds a region.
    fn empty_units(&self, empty: &Range<usize>, unit: usize) -> Range<usize> {
        let Range { start, end } = arena::round_out(empty, unit);
        let kept = |from| if self.is_empty(from..from + unit) { 0 } else { unit };
        start + kept(start)..end - kept(end - unit)
    }

    fn is_empty(&self, range: Range<usize>) -> bool {
        self.at_or_before(range.end - 1).is_none_or(|region| region.end() <= range.start)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::memory::Window;

    #[test]
    fn many_allocations_share_pages_and_keep_their_contents() {
        let (mut memory, mut random) = (Memory::default(), Rng::with_seed(1));
        let mut live: Vec<(usize, usize)> = Vec::new();
        for step in 0..40_000 {
            if step % 3 == 2 {
                let (start, length) = live.swap_remove(random.usize(..live.len()));
                assert_eq!(memory.free(start, Kind::Allocation), Some(length));
                continue;
            }
            let length = if step % 1000 == 0 { 3 << 20 } else { random.usize(1..100) };
            let start = memory.allocate(length, Kind::Allocation, 0, &mut random).unwrap();
            live.push((start, length));
        }
        live.sort_unstable();
        let gaps = live.windows(2).map(|pair| pair[1].0 - (pair[0].0 + pair[0].1));
        assert!(gaps.min() >= Some(128));
        let mut pages = Vec::from_iter(live.iter().map(|(start, _)| start / PAGE));
        pages.dedup();
        assert!(pages.len() < MOST_SPACED + live.len() / 8, "{} pages", pages.len());
        for (start, length) in live {
            let _window = Window::open(start..start + length);
            // SAFETY: the allocation is live and open.
            let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, length) };
            assert!(start % 256 == 0 && !bytes.contains(&0), "a live page was given back");
        }
    }
}
