//! Lets the many small mappings of one operation share a few blocks.
//!
//! Those of one size lie at equal distances, and so are copied together like the rows of a section.

use std::ops::Range;

use super::Device;
use crate::data::entries::{Entries, Entry, map_type};
use crate::engine::target::Target;
use crate::observer;
use crate::program::registry;

pub const FEWEST_PIECES: usize = 32;
/// Copying a larger one takes longer than asking for it.
const MOST_PIECE_BYTES: usize = 256 << 10;
/// A slab goes back to the pool only with the last of its pieces.
const MOST_SLAB_BYTES: usize = 16 << 20;
/// As the driver aligns an allocation.
const ALIGNMENT: usize = 256;

/// From one piece to the next. The end of one is never the start of another.
fn pitch(bytes: usize) -> usize {
    // An overrun needs room in which the simulator can see it.
    let gap = if observer::is_present() { bytes.max(ALIGNMENT) } else { 1 };
    (bytes + gap).next_multiple_of(ALIGNMENT)
}

impl Device {
    /// Adds to the batch a piece for each small entry that will be new, if there are many.
    #[inline(never)]
    pub(super) fn cut_slabs(&mut self, target: Target, entries: &Entries) {
        use map_type::{ATTACH, LITERAL, PRIVATE, RESULT};
        let is_new = |(index, entry): &(usize, Entry)| {
            (1..=MOST_PIECE_BYTES).contains(&entry.span.len())
                && !(entry.has(LITERAL | PRIVATE | ATTACH | RESULT) || entry.is_member())
                && !entries.has_members(*index)
                && self.table.find(&entry.span).is_none()
        };
        let mut spans =
            Vec::from_iter(entries.iter().enumerate().filter(is_new).map(|it| it.1.span));
        spans.sort_by_key(Range::len);
        let mut rest = &spans[..];
        while rest.len() >= FEWEST_PIECES && !registry::shares_memory() {
            let mut room = MOST_SLAB_BYTES;
            let fits = |span: &&Range<usize>| {
                room.checked_sub(span.len().max(ALIGNMENT)).map(|left| room = left).is_some()
            };
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(fits).count());
            let Some(slab) = self.take(target, own.iter().map(|it| pitch(it.len())).sum()) else {
                return;
            };
            let next = |at: &mut usize, span: &Range<usize>| {
                let start = std::mem::replace(at, *at + pitch(span.len()));
                Some(start..start + span.len())
            };
            let pieces = Vec::from_iter(own.iter().scan(slab, next));
            self.pool.split(&pieces);
            for (span, piece) in own.iter().zip(pieces) {
                let twin = self.batch.pieces.insert((span.start, span.end), piece.start);
                twin.into_iter().for_each(|twin| _ = self.release(target, twin));
            }
        }
    }

    /// Gives back the pieces that no mapping has taken.
    #[inline(never)]
    pub(super) fn release_pieces(&mut self, target: Target) {
        for (_, piece) in std::mem::take(&mut self.batch.pieces) {
            self.release(target, piece);
        }
    }
}
