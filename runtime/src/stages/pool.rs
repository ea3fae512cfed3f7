//! Device memory that regions have finished with. The driver is slow to allocate and to free.

use std::sync::Mutex;

use crate::registry::{Devices, lock};
use crate::target::Target;

/// The most that lies idle.
const BUDGET_BYTES: usize = 256 << 20;
const MOST_BLOCKS: usize = 64;

/// Each block's device, address and size, from the oldest.
static IDLE: Mutex<Vec<(i32, usize, usize)>> = Mutex::new(Vec::new());

/// The address and size of a block of at least this size, or `None` if the device has no room.
pub fn take(target: Target, wanted: usize) -> Option<(usize, usize)> {
    let mut idle = lock(&IDLE);
    let fits = |&(device, _, bytes): &(i32, usize, usize)| {
        device == target.number && wanted <= bytes && bytes / 2 <= wanted
    };
    if let Some(at) = idle.iter().rposition(fits) {
        let (_, address, bytes) = idle.remove(at);
        return Some((address, bytes));
    }
    drop(idle);
    // SAFETY: it has no precondition.
    let allocate = || unsafe { (target.offload().allocate)(wanted, target.number) };
    let mut address = allocate();
    if address == 0 {
        release(target.devices);
        address = allocate();
    }
    (address != 0).then_some((address, wanted))
}

/// No kernel is using the block.
pub fn give_back(target: Target, (address, bytes): (usize, usize)) {
    let mut idle = lock(&IDLE);
    let at = if bytes > BUDGET_BYTES { 0 } else { idle.len() };
    idle.insert(at, (target.number, address, bytes));
    while idle.len() > MOST_BLOCKS || idle.iter().map(|it| it.2).sum::<usize>() > BUDGET_BYTES {
        free(target.devices, idle.remove(0));
    }
}

pub fn release(devices: &Devices) {
    lock(&IDLE).drain(..).for_each(|block| free(devices, block));
}

fn free(devices: &Devices, (device, address, _): (i32, usize, usize)) {
    // SAFETY: it came from `allocate`, and no kernel is using it.
    unsafe { (devices.llvm.offload.free)(address, device) };
}
