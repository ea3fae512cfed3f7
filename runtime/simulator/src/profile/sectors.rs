//! The sectors that a request touches, and those of a whole launch.

use rex_profile::kernel::Action;
use rustc_hash::FxHashMap;

const SECTOR_BYTES: usize = 32;
/// The words of bits in one piece of a footprint.
const PIECE_WORDS: usize = 16;

/// Of 64 aligned sectors, those whose bits are set.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sectors {
    word: usize,
    bits: u64,
}

/// Whether the addresses rise, and leave no gap between accesses of this size.
#[inline(always)]
pub fn is_dense(addresses: &[usize], size: usize) -> bool {
    let steps = addresses.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
    steps.fold(0, |signs, step| signs | step | size.wrapping_sub(step)) as isize >= 0
}

/// How many addresses repeat the step before them, where that is a sector or more.
pub fn strided(addresses: &[usize]) -> u64 {
    let repeats =
        |it: &&[usize]| it[0] + it[2] == 2 * it[1] && it[1].abs_diff(it[2]) >= SECTOR_BYTES;
    addresses.windows(3).filter(repeats).count() as u64
}

/// How many sectors accesses of one size at rising addresses touch, and the fewest that could hold
/// their distinct bytes. `visit` is given each of those sectors once.
#[inline(always)]
pub fn count(addresses: &[usize], size: usize, mut visit: impl FnMut(Sectors)) -> (u64, u64) {
    let (true, &[first, .., last]) = (is_dense(addresses, size), addresses) else {
        return count_each(addresses, size, visit);
    };
    // They leave no gap, so they span at most 17 sectors.
    let (start, end) = (first / SECTOR_BYTES, (last + size).div_ceil(SECTOR_BYTES));
    let bits = ((1u128 << (end - start)) - 1) << (start % 64);
    visit(Sectors { word: start / 64, bits: bits as u64 });
    if bits >> 64 != 0 {
        visit(Sectors { word: start / 64 + 1, bits: (bits >> 64) as u64 });
    }
    ((end - start) as u64, (last + size - first).div_ceil(SECTOR_BYTES) as u64)
}

#[inline(always)]
fn count_each(addresses: &[usize], size: usize, mut visit: impl FnMut(Sectors)) -> (u64, u64) {
    let (mut sectors, mut bytes, mut end) = (0, 0, 0usize);
    for &address in addresses {
        let new = (address / SECTOR_BYTES).max(end.div_ceil(SECTOR_BYTES));
        bytes += address + size - address.max(end);
        end = address + size;
        for sector in new..end.div_ceil(SECTOR_BYTES) {
            visit(Sectors { word: sector / 64, bits: 1 << (sector % 64) });
            sectors += 1;
        }
    }
    (sectors, bytes.div_ceil(SECTOR_BYTES) as u64)
}

/// A bit for each sector that has been read, and one for each that has been written.
#[derive(Default)]
pub struct Footprint {
    pieces: Vec<[[u64; 2]; PIECE_WORDS]>,
    indices: FxHashMap<usize, usize>,
    /// The number and the index of the piece that was used last.
    last: Option<(usize, usize)>,
}

impl Footprint {
    #[inline(always)]
    pub fn add(&mut self, Sectors { word, bits }: Sectors, action: Action) {
        let number = word / PIECE_WORDS;
        let index = match self.last {
            Some((last, index)) if last == number => index,
            _ => *self.indices.entry(number).or_insert_with(|| {
                self.pieces.push(Default::default());
                self.pieces.len() - 1
            }),
        };
        self.last = Some((number, index));
        let [read, written] = &mut self.pieces[index][word % PIECE_WORDS];
        *read |= if action == Action::Write { 0 } else { bits };
        *written |= if action == Action::Read { 0 } else { bits };
    }

    /// How many have been touched, read and written.
    pub fn sectors(&self) -> [u64; 3] {
        self.pieces.as_flattened().iter().fold([0; 3], |sums, &[read, written]| {
            let sets = [read | written, read, written];
            std::array::from_fn(|index| sums[index] + u64::from(sets[index].count_ones()))
        })
    }
}

#[test]
fn counts_agree_with_sets_of_bytes() {
    use std::collections::BTreeSet;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let (size, start) = (1 << random.usize(..5), random.usize(1..5000));
        let spread = 1 << random.usize(..12);
        let mut addresses =
            Vec::from_iter((0..random.usize(1..=32)).map(|_| start + random.usize(..spread)));
        addresses.sort_unstable();
        let bytes = BTreeSet::from_iter(addresses.iter().flat_map(|&at| at..at + size));
        let sectors = BTreeSet::from_iter(bytes.iter().map(|byte| byte / 32)).len() as u64;
        let mut footprint = Footprint::default();
        let counts = count(&addresses, size, |sectors| footprint.add(sectors, Action::Read));
        assert_eq!(counts, (sectors, bytes.len().div_ceil(32) as u64));
        assert_eq!(footprint.sectors(), [sectors, sectors, 0]);
    }
}
