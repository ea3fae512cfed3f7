//! Device memory where teams leave their parts of a reduction. It is kept between launches.

use std::sync::Mutex;

use rex_abi::SCRATCH_HEADER_BYTES;

use crate::registry::{Devices, lock};

/// What the runtime's own choice of teams may need.
const BUDGET_BYTES: usize = 64 << 20;
const SMALLEST_BYTES: usize = 64 << 10;

pub struct Scratch {
    device: i32,
    pub address: usize,
    bytes: usize,
}

/// The buffers that no launch is using. There are as many as launches have overlapped.
static IDLE: Mutex<Vec<Scratch>> = Mutex::new(Vec::new());

/// The most teams whose parts of items of these sizes fit the budget.
pub fn team_budget(partials: &[usize]) -> u64 {
    (BUDGET_BYTES / partials.iter().sum::<usize>().max(1)) as u64
}

impl Scratch {
    /// A buffer for `teams` parts of each item, or `None` if the device is out of memory.
    pub fn take(devices: &Devices, device: i32, partials: &[usize], teams: u64) -> Option<Self> {
        let parts = partials.iter().map(|bytes| (bytes * teams as usize).next_multiple_of(16));
        let needed = SCRATCH_HEADER_BYTES + parts.sum::<usize>();
        let offload = &devices.llvm.offload;
        let found = {
            let mut idle = lock(&IDLE);
            idle.iter().position(|it| it.device == device).map(|index| idle.swap_remove(index))
        };
        match found {
            Some(scratch) if scratch.bytes >= needed => return Some(scratch),
            // SAFETY: it came from `allocate`, and no kernel is using it.
            Some(small) => unsafe { (offload.free)(small.address, device) },
            None => {}
        }
        let (bytes, gpu) = (needed.max(SMALLEST_BYTES), &devices.gpus[device as usize]);
        // SAFETY: the device exists, and the header is part of the new buffer.
        unsafe {
            let address = (offload.allocate)(bytes, device);
            (address != 0 && devices.driver.zero(gpu, address, SCRATCH_HEADER_BYTES).is_ok())
                .then_some(Self { device, address, bytes })
        }
    }

    pub fn give_back(self) {
        lock(&IDLE).push(self);
    }
}

pub fn release(devices: &Devices) {
    for scratch in lock(&IDLE).drain(..) {
        // SAFETY: it came from `allocate`, and no kernel is using it.
        unsafe { (devices.llvm.offload.free)(scratch.address, scratch.device) };
    }
}
