//! The shape of a launch.

use std::fmt;

use fastrand::Rng;
use rex_cubin::{Kernel, MAX_BLOCK_THREADS};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dim(pub [u32; 3]);

impl Dim {
    pub const MAX_GRID: Self = Self([i32::MAX as u32, 65_535, 65_535]);
    pub const MAX_BLOCK: Self = Self([1024, 1024, 64]);

    pub fn count(self) -> u64 {
        self.0.iter().map(|&extent| u64::from(extent)).product()
    }

    /// The index with this linear position, x varying fastest.
    pub fn index(self, linear: u64) -> Self {
        let [x, y, _] = self.0.map(u64::from);
        Self([linear % x, linear / x % y, linear / x / y].map(|index| index as u32))
    }

    fn fits(self, limit: Self) -> bool {
        self.0.iter().zip(limit.0).all(|(extent, limit)| (1..=limit).contains(extent))
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x}, {y}, {z})")
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Geometry {
    pub grid: Dim,
    pub block: Dim,
}

impl Geometry {
    pub const MAX_SHARED_BYTES: u32 = 48 << 10;
    pub const MULTIPROCESSORS: u32 = 132;
    /// What one of them holds.
    pub const THREADS_EACH: u32 = 2048;
    pub const BLOCKS_EACH: u32 = 32;
    pub const REGISTERS_EACH: u32 = 65_536;
    pub const SHARED_BYTES_EACH: u32 = 228 << 10;

    /// How many of the blocks a GPU runs at once.
    pub fn resident_blocks(self, kernel: &Kernel, dynamic_shared: u32) -> u32 {
        Self::MULTIPROCESSORS * self.blocks_on_each(kernel, dynamic_shared)
    }

    /// How many of them one multiprocessor does.
    pub fn blocks_on_each(self, kernel: &Kernel, dynamic_shared: u32) -> u32 {
        let threads = (self.block.count() as u32).next_multiple_of(32);
        let registers = threads * kernel.registers.max(1).next_multiple_of(8);
        let each = (Self::THREADS_EACH / threads)
            .min(Self::REGISTERS_EACH / registers)
            .min(Self::SHARED_BYTES_EACH / (kernel.shared_bytes + dynamic_shared + 1024));
        each.clamp(1, Self::BLOCKS_EACH)
    }

    /// Says why a GPU would refuse to launch the kernel this way.
    pub fn check(self, kernel: &Kernel, dynamic_shared: u32) -> Result<(), String> {
        let Self { grid, block } = self;
        for (what, size, limit) in [("grid", grid, Dim::MAX_GRID), ("block", block, Dim::MAX_BLOCK)]
        {
            if !size.fits(limit) {
                return Err(format!("the {what} {size} is not between (1, 1, 1) and {limit}"));
            }
        }
        let (threads, limit) = (block.count(), kernel.thread_limit());
        if threads > u64::from(limit) {
            let reason = match kernel.launch_bound {
                _ if limit == MAX_BLOCK_THREADS => "the device allows".into(),
                Some(bound) if bound == limit => "its launch bounds allow".into(),
                _ => format!("its {} registers allow", kernel.registers),
            };
            return Err(format!("a block has {threads} threads, but {reason} {limit}"));
        }
        let (shared, limit) =
            (kernel.shared_bytes.saturating_add(dynamic_shared), Self::MAX_SHARED_BYTES);
        if shared > limit {
            return Err(format!("a block has {shared} bytes of shared memory, of {limit} allowed"));
        }
        Ok(())
    }
}

/// A seeded permutation of the blocks that takes no memory.
///
/// A large grid is taken in runs of neighbours, which share data, up and down by turns.
pub struct BlockOrder {
    count: u64,
    run: u64,
    first: u64,
    stride: u64,
}

impl BlockOrder {
    pub fn new(count: u64, random: &mut Rng) -> Self {
        let run = (count / 32).clamp(1, 128);
        let runs = count / run;
        let coprime = |mut a: u64| {
            let mut b = runs;
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let stride = (random.u64(1..=runs)..).find(|&stride| coprime(stride)).unwrap_or(1);
        Self { count, run, first: random.u64(..count), stride }
    }

    pub fn block(&self, sequence: u64) -> u64 {
        let (runs, number, step) =
            (self.count / self.run, sequence / self.run, sequence % self.run);
        let position = if number < runs {
            let run = (u128::from(number) * u128::from(self.stride) % u128::from(runs)) as u64;
            run * self.run + if number % 2 == 0 { step } else { self.run - 1 - step }
        } else {
            sequence
        };
        (position + self.first) % self.count
    }
}

#[test]
fn every_block_runs_once() {
    let mut random = Rng::with_seed(1);
    for count in (1..200).chain([5000, 5003]) {
        let order = BlockOrder::new(count, &mut random);
        let mut blocks: Vec<u64> = (0..count).map(|sequence| order.block(sequence)).collect();
        blocks.sort_unstable();
        assert!(blocks.into_iter().eq(0..count));
    }
}
