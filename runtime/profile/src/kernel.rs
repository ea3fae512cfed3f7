//! What kernels did.
//!
//! An *access* is one thread's load, store or atomic. A *request* is the accesses that the lanes of
//! a warp make together. A *sector* is 32 aligned bytes. Global memory includes the heap.

use serde::{Deserialize, Serialize};

use crate::{Line, sums};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name in the CUBIN.
    pub name: String,
    pub place: Place,
    /// Of each thread, as the CUBIN gives them.
    pub registers: u32,
    pub frame_bytes: u32,
    /// Of each block.
    pub shared_bytes: u32,
    pub shapes: Vec<Shape>,
    /// Over all its launches.
    pub sites: Vec<Site>,
}

impl Kernel {
    /// Over all its shapes.
    pub fn counts(&self) -> Counts {
        let mut sum = Counts::default();
        self.shapes.iter().for_each(|shape| sum += shape.counts);
        sum
    }
}

/// Where device code is. Code of rex's headers is where it was called from.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// In the user's file, if the line map has it.
    pub original: Option<Line>,
    /// In the CUDA file.
    pub generated: Option<Line>,
}

/// The launches of a kernel that had one grid and block.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// How many such blocks one multiprocessor of an H100 holds at once.
    pub resident_blocks: u32,
    /// The share of a multiprocessor's 64 warps that those are.
    pub occupancy: f64,
    pub counts: Counts,
}

sums! {
    /// Each is a sum over launches, also those of a launch's busiest thread, warp, block or address.
    Counts {
        launches,
        threads,
        /// Those that access global memory.
        working_threads,
        /// Those with a working thread.
        working_warps,
        working_blocks,

        /// To global memory, as are the requests and sectors.
        accesses,
        busiest_thread_accesses,
        requests,
        busiest_warp_requests,
        busiest_block_requests,
        /// The distinct ones of each request.
        sectors,
        /// The fewest that could hold the distinct bytes of each request.
        ideal_sectors,
        /// The distinct sectors of a whole launch.
        footprint_sectors,
        /// Those of them that it reads, and that it writes. An atomic does both.
        read_footprint_sectors,
        written_footprint_sectors,

        shared_accesses,
        shared_requests,
        /// To private memory. None if the CUBIN keeps all of that in registers.
        stack_accesses,
        /// Of `malloc` and `free`.
        heap_calls,
        /// What `malloc` was asked for.
        heap_bytes,
        heap_accesses,

        /// Once for each block that passes one.
        barriers,
        /// Shuffles, votes and `__syncwarp`, once for all the lanes that meet in one.
        collectives,
        /// Those among the accesses to global memory.
        atomics,
        /// Those whose address a lower lane of their request has too.
        atomic_conflicts,
        busiest_address_atomics,
        /// The atomics that are a compare-and-swap or an exchange, as in locks and retrying loops.
        /// How often those retry depends on the order of threads.
        swaps,
        shared_atomics,

        /// Of the CPU build, without its checks: a measure of work, and not the GPU's instructions.
        instructions,
        busiest_thread_instructions,
        /// Those of each warp's busiest lane.
        warp_instructions,
        /// The instructions that add, subtract, multiply or compare real numbers.
        real_operations,
        /// Divisions of reals or integers, and square roots.
        divisions,
        /// Calls of the mathematics library, such as `exp` and `pow`.
        math_calls,
        /// Those of `pow` at a place where a whole launch has one exponent, a multiple of a half
        /// from -4 to 4.
        simple_powers,
    }
}

impl Counts {
    /// How many threads like the busiest would make all the accesses.
    pub fn parallelism(&self) -> f64 {
        self.accesses as f64 / self.busiest_thread_accesses.max(1) as f64
    }

    /// The mean number of lanes in a request.
    pub fn active_lanes(&self) -> f64 {
        self.accesses as f64 / self.requests.max(1) as f64
    }
}

/// An access in a kernel's code, or in a function that it calls. A line may have several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub place: Place,
    pub action: Action,
    pub space: Space,
    /// The bytes of one access.
    pub size: u32,
    pub traffic: Traffic,
    /// What it accessed most, in global or shared memory.
    pub target: Option<Target>,
}

sums! {
    /// Only global memory and the heap have sectors.
    Traffic {
        requests,
        /// The lanes that took part in them.
        accesses,
        sectors,
        ideal_sectors,
        /// Those that are a sector or more from the lane before, which is as far from the lane
        /// before it. A wrong order of loops has them, and a gather does not.
        strided_accesses,
        atomic_conflicts,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Read,
    Write,
    Atomic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    Global,
    Heap,
    Shared,
    Stack,
}

/// An allocation or a variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Its address, which unlike the counts differs from run to run.
    pub start: u64,
    pub bytes: u64,
    pub name: Option<String>,
}
