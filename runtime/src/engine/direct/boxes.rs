//! Finds the rectangles and boxes among the runs of bytes that one operation copies.
//!
//! Sections with gaps, the elements that a mapper lists and the descriptors in an array of records all
//! come as runs, and so are all found here.

use std::ops::Range;

/// The driver takes no greater distance between rows.
const MOST_PITCH: usize = i32::MAX as usize;
/// Fewer are more likely neighbours by chance, which the profile should tell apart.
const FEWEST_ROWS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Equal for the runs of one allocation, which no copy may leave.
    pub owner: usize,
    pub device: usize,
    pub host: usize,
    pub bytes: usize,
}

impl Run {
    pub fn on_host(&self) -> Range<usize> {
        self.host..self.host + self.bytes
    }
}

/// The runs of one copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The index of its first run, and what a row and a plane add to that.
    first: usize,
    steps: [usize; 2],
    /// The bytes of a row, the rows of a plane, and the planes.
    pub extent: [usize; 3],
    /// On the device: the bytes from row to row, and the rows from plane to plane.
    pub pitch: usize,
    pub height: usize,
}

impl Piece {
    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn is_one_run(&self) -> bool {
        self.extent[1..] == [1, 1]
    }

    pub fn first<'a>(&self, runs: &'a [Run]) -> &'a Run {
        &runs[self.first]
    }

    pub fn runs<'a>(&self, runs: &'a [Run]) -> impl Iterator<Item = &'a Run> + use<'a> {
        let Self { first, steps: [row, plane], extent: [_, rows, planes], .. } = *self;
        (0..planes).flat_map(move |it| runs[first + it * plane..].iter().step_by(row).take(rows))
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// How many of the first runs have one length, and one distance from each to the next.
fn rows(runs: &[Run], most: usize) -> (usize, usize) {
    let first = runs[0];
    let pitch = runs.get(1).map_or(0, |second| second.device.saturating_sub(first.device));
    let continues = |&(row, run): &(usize, &Run)| {
        (run.owner, run.bytes, run.device) == (first.owner, first.bytes, first.device + row * pitch)
    };
    match runs.iter().take(most).enumerate().take_while(continues).count() {
        count if (first.bytes..=MOST_PITCH).contains(&pitch) => (count, pitch),
        _ => (1, first.bytes),
    }
}

/// Covers the runs with pieces, in the order that they have within their allocation and length.
/// Only a single run has more than `most_bytes`.
pub fn cover(runs: &mut [Run], most_bytes: usize, mut each: impl FnMut(&[Run], Piece)) {
    runs.sort_by_key(|run| (run.owner, run.bytes));
    let mut first = 0;
    while let Some(&Run { owner, device, bytes, .. }) = runs.get(first) {
        let alike = runs[first..].partition_point(|it| (it.owner, it.bytes) == (owner, bytes));
        let (rest, most) = (&runs[first..first + alike], (most_bytes / bytes).max(1));
        let (count, pitch) = rows(rest, most);
        let distance = rest.get(count).map_or(0, |next| next.device.saturating_sub(device));
        let is_plane = |plane: &usize| {
            let start = rest.get(plane * count).filter(|it| it.device == device + plane * distance);
            start.is_some() && rows(&rest[plane * count..], count) == (count, pitch)
        };
        // The driver needs planes that are a whole number of rows apart, as every `phases`th is.
        let phases = pitch / greatest_common_divisor(pitch, distance);
        let planes = match count > 1 && distance > (count - 1) * pitch {
            true => 1 + (1..most / count).take_while(is_plane).count(),
            false => 1,
        };
        if count * planes < FEWEST_ROWS {
            let extent = [bytes, 1, 1];
            each(runs, Piece { first, steps: [1, 1], extent, pitch: bytes, height: 1 });
            first += 1;
            continue;
        }
        if count < phases.min(planes) && distance <= MOST_PITCH {
            // It takes fewer copies to go across the planes, one row at a time.
            let (steps, extent) = ([count, 1], [bytes, planes, 1]);
            for first in first..first + count {
                each(runs, Piece { first, steps, extent, pitch: distance, height: planes });
            }
        } else {
            for phase in 0..phases.min(planes) {
                let extent = [bytes, count, (planes - phase).div_ceil(phases)];
                let height = if extent[2] > 1 { phases * distance / pitch } else { count };
                let (first, steps) = (first + phase * count, [1, phases * count]);
                each(runs, Piece { first, steps, extent, pitch, height });
            }
        }
        first += count * planes;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::data::storage::Storage;

    fn runs(bytes: usize, dimensions: &[(i64, i64)]) -> Vec<Run> {
        let mut storage = Storage::new(1 << 20, bytes);
        dimensions.iter().for_each(|&(count, stride)| storage.repeat(count, stride));
        let run =
            |it: Range<usize>| Run { owner: 0, device: it.start, host: it.start, bytes: it.len() };
        storage.runs().map(run).collect()
    }

    fn extents(mut runs: Vec<Run>) -> Vec<[usize; 3]> {
        let mut extents = Vec::new();
        cover(&mut runs, 1 << 20, |_, piece| extents.push(piece.extent));
        extents
    }

    #[test]
    fn a_face_is_one_copy_and_every_other_element_of_odd_rows_is_two() {
        assert_eq!(extents(runs(8, &[(64, 528), (64, 528 * 64)])), [[8, 4096, 1]]);
        assert_eq!(extents(runs(16, &[(62, 528), (60, 528 * 64)])), [[16, 62, 60]]);
        assert_eq!(extents(runs(8, &[(30, 16), (9, 8 * 61)])), [[8, 30, 5], [8, 30, 4]]);
        assert_eq!(extents(runs(8, &[(2, 64)])), [[8, 1, 1]; 2]);
    }

    #[test]
    fn two_opposite_faces_are_two_copies_in_either_order() {
        let mut faces = runs(8, &[(2, 8 * 63), (500, 8 * 67)]);
        assert_eq!(extents(faces.clone()), [[8, 500, 1]; 2]);
        faces.sort_by_key(|run| (run.device - (1 << 20)) % (8 * 67));
        assert_eq!(extents(faces), [[8, 500, 1]; 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_pieces_are_legal_and_copy_each_run_once_to_its_place(
            bytes in 1usize..9,
            dimensions in prop::collection::vec((1i64..7, -90i64..90), 0..4),
            most in 1usize..400,
        ) {
            let (mut runs, mut seen) = (runs(bytes, &dimensions), Vec::new());
            cover(&mut runs, most, |runs, piece| {
                let Piece { extent: [width, rows, _], pitch, height, .. } = piece;
                assert!(width <= pitch && rows <= height);
                assert!(piece.is_one_run() || piece.bytes() <= most);
                for (index, run) in piece.runs(runs).enumerate() {
                    let offset = (index / rows * height + index % rows) * pitch;
                    assert_eq!((run.device, run.bytes), (piece.first(runs).device + offset, width));
                    seen.push(*run);
                }
            });
            seen.sort_unstable_by_key(|run| run.device);
            runs.sort_unstable_by_key(|run| run.device);
            prop_assert_eq!(seen, runs);
        }
    }
}
