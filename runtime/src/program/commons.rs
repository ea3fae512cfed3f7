//! The common blocks that are declared for the device.
//!
//! Each unit may divide a block in its own way, and none of them defines it, so it is no variable of
//! any image. It is mapped for good when a device is first used, and kernels get its members as they get
//! any mapped data.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::registry::{self, lock};
use crate::engine::target::Target;
use crate::report::stop;

struct Block {
    span: Range<usize>,
    /// Its bytes when the program started, unless all were zero.
    initial: Option<Vec<u8>>,
    /// Its address on each device that has it.
    copies: BTreeMap<i32, usize>,
}

static BLOCKS: Mutex<Vec<Block>> = Mutex::new(Vec::new());
/// A bit for each device that may lack some.
static LACKING: AtomicU64 = AtomicU64::new(0);

fn bit(target: Target) -> u64 {
    1u64.rotate_left(target.number as u32)
}

/// Each file reports what it knows of a block, so those that overlap are joined.
///
/// # Safety
/// The bytes can be read.
pub unsafe fn add(mut span: Range<usize>) {
    let mut blocks = lock(&BLOCKS);
    let meets = |it: &Block| it.span.start < span.end && span.start < it.span.end;
    let is_known = |it: &Block| {
        (it.span.start <= span.start && span.end <= it.span.end)
            || (meets(it) && !it.copies.is_empty())
    };
    if span.is_empty() || blocks.iter().any(is_known) {
        return;
    }
    for other in Vec::from_iter(blocks.extract_if(.., |it| meets(it))) {
        span = span.start.min(other.span.start)..span.end.max(other.span.end);
    }
    // SAFETY: the caller's promise, for these bytes and for those of the others.
    let bytes = unsafe { std::slice::from_raw_parts(span.start as *const u8, span.len()) };
    let initial = bytes.iter().any(|it| *it != 0).then(|| bytes.to_vec());
    blocks.push(Block { span, initial, copies: BTreeMap::new() });
    LACKING.store(u64::MAX, Ordering::Release);
}

/// Gives an open device the blocks that it lacks.
#[inline(always)]
pub fn provide(target: Target) {
    if LACKING.load(Ordering::Acquire) & bit(target) != 0 {
        map_all(target);
    }
}

/// Notes that a device has lost its mappings.
pub fn forget(target: Target) {
    LACKING.fetch_or(bit(target), Ordering::Release);
}

#[cold]
fn map_all(target: Target) {
    let (mut blocks, engine) = (lock(&BLOCKS), &target.devices.engine);
    for Block { span, initial, copies } in blocks.iter_mut().filter(|_| !registry::shares_memory())
    {
        let address = *copies.entry(target.number).or_insert_with(|| {
            let address = engine.allocate(target, span.len()).unwrap_or_else(|| {
                stop(format_args!(
                    "the device has no room for a common block of {} bytes",
                    span.len()
                ))
            });
            match initial {
                Some(bytes) => engine.upload(target, address, bytes),
                None => engine.zero(target, address, span.len()),
            }
            address
        });
        engine.associate(target, span.clone(), address);
    }
    LACKING.fetch_and(!bit(target), Ordering::Release);
}
