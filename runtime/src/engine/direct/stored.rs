//! Finds the addresses of pinned and managed memory among the pointers that go to a device as data.

use super::Device;
use crate::engine::cuda::Memory;
use crate::engine::target::Target;

const WORD: usize = size_of::<usize>();
/// Where the driver allocates. Few numbers of another kind lie here.
const ADDRESSES: std::ops::Range<usize> = 1 << 40..1 << 48;
/// The driver pins nothing smaller.
const PAGE: usize = 4096;

/// A larger private copy is taken for an array of numbers.
const MOST_PRIVATE_BYTES: usize = 4096;

impl Device {
    /// For a private copy, whose type is not known.
    pub(super) fn expose_private(&mut self, target: Target, bytes: &[u8]) {
        if bytes.len() <= MOST_PRIVATE_BYTES {
            self.expose_stored(target, bytes);
        }
    }

    /// Looks at each word of data that may hold pointers.
    #[inline(never)]
    pub(super) fn expose_stored(&mut self, target: Target, bytes: &[u8]) {
        // The driver allocates above the program's variables and its heap, as the system does.
        // SAFETY: it only asks.
        let mapped = ADDRESSES.start.max(unsafe { libc::sbrk(0) } as usize)..ADDRESSES.end;
        let aligned =
            bytes.get((bytes.as_ptr() as usize).wrapping_neg() % WORD..).unwrap_or_default();
        let words = aligned.as_chunks::<WORD>().0.iter().map(|word| usize::from_ne_bytes(*word));
        let is_unknown = |&word: &usize| {
            !self.streams.pinned.owns(word)
                && self.pool.block(word).is_none()
                && self.table.at(word).is_none()
        };
        let candidates = words.filter(|word| mapped.contains(word)).filter(is_unknown);
        let mut pages = Vec::from_iter(candidates);
        pages.sort_unstable();
        pages.dedup_by_key(|address| *address / PAGE);
        if pages.into_iter().any(|it| target.devices.driver.memory(it) == Memory::Shared) {
            super::share_memory();
        }
    }
}
