//! Device memory where teams leave their parts of a reduction. It is kept between launches.

use std::sync::Mutex;

use rex_abi::{LAST_BLOCK_BYTES, SCRATCH_HEADER_BYTES, way};

use crate::construct::site::Site;
use crate::engine::target::Target;
use crate::program::registry::{Devices, lock};

/// What the runtime's own choice of teams may need.
const BUDGET_BYTES: usize = 64 << 20;
const SMALLEST_BYTES: usize = 64 << 10;

pub struct Scratch {
    device: i32,
    /// Launches in different lanes may run at the same time.
    lane: usize,
    pub address: usize,
    bytes: usize,
}

/// The buffers for a launch that comes after all so far. There are as many as launches have overlapped.
static IDLE: Mutex<Vec<Scratch>> = Mutex::new(Vec::new());

/// A reduction item, and the `way` that says what its teams leave here.
#[derive(Clone, Copy)]
pub struct Partial {
    pub way: u32,
    pub bytes: usize,
}

impl Partial {
    fn room(self, teams: usize) -> usize {
        let array = |bytes: usize| bytes.next_multiple_of(16);
        match self.way {
            way::PARTIAL_SCAN => array(2 * teams * self.bytes) + array(2 * teams * 4),
            way::PARTIAL_FLOATS => array(6 * self.bytes),
            way::PARTIAL_DOUBLES => array(4 * self.bytes),
            _ => array(teams * self.bytes),
        }
    }

    pub fn is_scan(&self) -> bool {
        self.way == way::PARTIAL_SCAN
    }

    pub fn needs_second_launch(&self) -> bool {
        matches!(self.way, way::PARTIAL_FLOATS | way::PARTIAL_DOUBLES)
            && self.bytes > LAST_BLOCK_BYTES
    }
}

/// The most teams whose parts of these items fit the budget.
pub fn team_budget(partials: &[Partial]) -> u64 {
    let parts = partials.iter().filter(|it| it.way == way::PARTIAL);
    (BUDGET_BYTES / parts.map(|it| it.bytes).sum::<usize>().max(1)) as u64
}

impl Scratch {
    /// A buffer for `teams` parts of each item, or `None` if the device is out of memory.
    pub fn take(target: Target, partials: &[Partial], teams: u64) -> Option<Self> {
        let room = |it: &Partial| it.room(teams as usize);
        let scratch = Self::of(target, partials.iter().map(room).sum())?;
        // Those items come first in the buffer.
        let zeroed: usize = partials.iter().filter(|it| it.way != way::PARTIAL).map(room).sum();
        if zeroed > 0 {
            target.devices.engine.zero(target, scratch.address + SCRATCH_HEADER_BYTES, zeroed);
        }
        Some(scratch)
    }

    fn of(target: Target, room: usize) -> Option<Self> {
        let (needed, device) = (SCRATCH_HEADER_BYTES + room, target.number);
        let lane = crate::engine::chosen_lane(device);
        let found = {
            let mut idle = lock(&IDLE);
            idle.iter()
                .position(|it| (it.device, it.lane) == (device, lane))
                .map(|index| idle.swap_remove(index))
        };
        match found {
            Some(scratch) if scratch.bytes >= needed => return Some(scratch),
            Some(small) => target.free(small.address),
            None => {}
        }
        let bytes = needed.max(SMALLEST_BYTES);
        let address = target.allocate(bytes)?;
        target.devices.engine.zero(target, address, SCRATCH_HEADER_BYTES);
        Some(Self { device, lane, address, bytes })
    }

    pub fn give_back(self) {
        lock(&IDLE).push(self);
    }
}

pub fn release(devices: &Devices) {
    for scratch in lock(&IDLE).drain(..) {
        Target { devices, number: scratch.device, site: &Site::NONE }.free(scratch.address);
    }
}
