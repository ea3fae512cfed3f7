//! A simple model of an H100, which turns counts into estimates. `docs/profile.md` has its table.

use rex_profile::host::Calls;
use rex_profile::kernel::{Counts, Shape};
use serde::Serialize;

use super::volume;

pub const MULTIPROCESSORS: u64 = 132;
const CYCLE: f64 = 1.0 / 1.755e9;
const MEMORY_BYTES_PER_SECOND: f64 = 3e12;
const SECTOR_BYTES: f64 = 32.0;

// In cycles of one multiprocessor.
const REQUEST: f64 = 1.0;
const NEEDLESS_SECTOR: f64 = 4.0;
const INSTRUCTION: f64 = 0.25;
// In cycles of one warp, which keeps about four loads in flight.
const REQUEST_LATENCY: f64 = 125.0;
const INSTRUCTION_LATENCY: f64 = 4.0;
// In cycles of the whole device.
const ATOMIC_ON_ONE_ADDRESS: f64 = 4.0;
const BLOCK: f64 = 1.0;
// In instructions.
const DIVISION: f64 = 15.0;
const MATH_CALL: f64 = 60.0;

// In seconds.
const SHORTEST_KERNEL: f64 = 2e-6;
const HEAP_CALL: f64 = 1e-6;
const LAUNCH: f64 = 2e-6;
const WAIT: f64 = 5e-6;
const ALLOCATION: f64 = 20e-6;
const COPY: f64 = 5e-6;
/// For memory that is not pinned.
const LINK_BYTES_PER_SECOND: f64 = 10e9;

/// What takes longest in a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Launch,
    Bandwidth,
    Sectors,
    Latency,
    Instructions,
    Atomics,
    Heap,
    Blocks,
}

impl Limit {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The time of all a shape's launches. Their parts overlap, so the longest decides.
pub fn launches(shape: &Shape) -> (f64, Limit) {
    let counts = &shape.counts;
    let real = |count: u64| count as f64;
    let each = |count: u64| (real(count) / real(counts.launches.max(1))).max(1.0);
    // Blocks that reach no global memory are taken to end at once, unless all are such.
    let blocks = match counts.working_blocks {
        0 => real(volume(shape.grid)),
        working => each(working),
    };
    let multiprocessors = blocks.min(real(MULTIPROCESSORS));
    let resident = blocks.min(real(MULTIPROCESSORS * u64::from(shape.resident_blocks.max(1))));
    let warps = match counts.working_warps {
        0 => resident * real(volume(shape.block).div_ceil(32)),
        working => each(working) * resident / blocks,
    };

    let lanes = (real(counts.instructions) / real(counts.warp_instructions.max(1))).max(1.0);
    let weight = instruction_weight(counts);
    let issued = real(counts.warp_instructions) * weight;
    let stack_requests = real(counts.stack_accesses) / lanes;
    let requests = real(counts.requests + counts.shared_requests) + stack_requests;
    let needless = real(counts.sectors.saturating_sub(counts.ideal_sectors));
    let footprint = real(counts.read_footprint_sectors + counts.written_footprint_sectors);

    let in_turn = |all: f64, busiest: f64| (all / warps).max(busiest);
    let latency = f64::max(
        in_turn(real(counts.requests) + stack_requests, real(counts.busiest_warp_requests))
            * REQUEST_LATENCY,
        in_turn(issued, real(counts.busiest_thread_instructions) * weight) * INSTRUCTION_LATENCY,
    );
    let parts = [
        (real(counts.launches) * SHORTEST_KERNEL, Limit::Launch),
        (footprint * SECTOR_BYTES / MEMORY_BYTES_PER_SECOND, Limit::Bandwidth),
        (
            (requests * REQUEST + needless * NEEDLESS_SECTOR) / multiprocessors * CYCLE,
            Limit::Sectors,
        ),
        (latency * CYCLE, Limit::Latency),
        (issued * INSTRUCTION / multiprocessors * CYCLE, Limit::Instructions),
        (real(counts.busiest_address_atomics) * ATOMIC_ON_ONE_ADDRESS * CYCLE, Limit::Atomics),
        (real(counts.heap_calls) * HEAP_CALL, Limit::Heap),
        (real(volume(shape.grid)) * real(counts.launches) * BLOCK * CYCLE, Limit::Blocks),
    ];
    parts.into_iter().fold(parts[0], |longest, it| if it.0 > longest.0 { it } else { longest })
}

/// What a counted instruction stands for, as divisions and calls are many on a GPU.
fn instruction_weight(counts: &Counts) -> f64 {
    let more = counts.divisions as f64 * DIVISION + counts.math_calls as f64 * MATH_CALL;
    1.0 + more / counts.instructions.max(1) as f64
}

pub fn transfers(copies: u64, bytes: u64) -> f64 {
    copies as f64 * COPY + bytes as f64 / LINK_BYTES_PER_SECOND
}

/// The host's time for all but copies.
pub fn calls(calls: &Calls) -> f64 {
    calls.launches as f64 * LAUNCH
        + calls.waits as f64 * WAIT
        + calls.allocations as f64 * ALLOCATION
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A copy of doubles, shared evenly among these threads.
    fn copy(elements: u64, blocks: u64, threads: u64) -> Shape {
        let warps = blocks * threads.div_ceil(32);
        let requests = 2 * elements / threads.min(32);
        let sectors = (elements / 2).max(requests);
        let counts = Counts {
            launches: 1,
            working_blocks: blocks,
            working_warps: warps,
            requests,
            busiest_warp_requests: requests / warps,
            sectors,
            ideal_sectors: sectors,
            read_footprint_sectors: elements / 4,
            written_footprint_sectors: elements / 4,
            ..Counts::default()
        };
        let (grid, block) = ([blocks as u32, 1, 1], [threads as u32, 1, 1]);
        Shape { grid, block, resident_blocks: 16, occupancy: 1.0, counts }
    }

    fn assert_estimate(shape: &Shape, microseconds: f64, limit: Limit) {
        let (seconds, found) = launches(shape);
        assert_eq!(((seconds * 1e6).round(), found), (microseconds, limit));
    }

    #[test]
    fn a_wide_copy_takes_its_bytes_over_the_bandwidth() {
        assert_estimate(&copy(3 << 23, 3 << 15, 256), 134.0, Limit::Bandwidth);
    }

    #[test]
    fn a_small_one_takes_the_shortest_time() {
        assert_estimate(&copy(256, 1, 256), 2.0, Limit::Launch);
    }

    #[test]
    fn one_block_waits_for_each_of_its_requests() {
        // 8 warps make 8,192 requests each, of 125 cycles.
        assert_estimate(&copy(1 << 20, 1, 256), 583.0, Limit::Latency);
    }

    #[test]
    fn a_stride_pays_for_each_needless_sector() {
        let mut shape = copy(1 << 24, 1 << 16, 256);
        shape.counts.sectors *= 4;
        // 2²⁰ requests, and 3 × 2²³ sectors of 4 cycles, over 132 multiprocessors.
        assert_estimate(&shape, 439.0, Limit::Sectors);
    }
}
