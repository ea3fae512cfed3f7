//! How two ranges of addresses lie to each other.

use std::ops::Range;

/// Whether they share a byte, or an empty one lies strictly inside the other.
#[inline(always)]
pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// The same, where an empty one has the byte that it starts at.
pub fn meet(one: &Range<usize>, other: &Range<usize>) -> bool {
    let filled = |span: &Range<usize>| span.start..span.end.max(span.start + 1);
    overlap(&filled(one), &filled(other))
}

#[inline(always)]
pub fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
