//! The variables of a kernel's library that the simulator sets, as `rex_sim_checks.h` lays them out.

use std::cell::Cell;

use super::{Dim, Geometry};

/// A thread's index in its block, and then its linear number there.
pub type ThreadIndex = [u32; 4];

#[repr(C)]
pub struct State {
    pub thread: Cell<ThreadIndex>,
    block: Cell<[u32; 4]>,
    block_size: Cell<[u32; 4]>,
    grid_size: Cell<[u32; 4]>,
    /// Whether functions say when they start and end.
    follows_calls: Cell<bool>,
}

fn padded(Dim([x, y, z]): Dim) -> [u32; 4] {
    [x, y, z, 0]
}

impl State {
    pub fn start_launch(&self, geometry: Geometry, follows_calls: bool) {
        self.grid_size.set(padded(geometry.grid));
        self.block_size.set(padded(geometry.block));
        self.follows_calls.set(follows_calls);
    }

    pub fn set_block(&self, index: Dim) {
        self.block.set(padded(index));
    }
}
