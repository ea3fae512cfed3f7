//! `cudaDeviceProp`, whose layout changes between releases.

use crate::api::device::{NAME, attribute, uuid};
use crate::memory::DEVICE_BYTES;

/// The columns of [`FIELDS`].
pub const CUDA_12: usize = 1;
pub const CUDA_13: usize = 2;

/// A `CUdevice_attribute`, and the offsets of its field. It has none where that is 0. Each value fits
/// in four bytes, also that of a `size_t`.
const FIELDS: [[usize; 3]; 28] = [
    [8, 296, 296],
    [12, 304, 304],
    [10, 308, 308],
    [11, 312, 312],
    [1, 320, 320],
    [2, 324, 324],
    [3, 328, 328],
    [4, 332, 332],
    [5, 336, 336],
    [6, 340, 340],
    [7, 344, 344],
    [13, 348, 0],
    [9, 352, 352],
    [75, 360, 360],
    [76, 364, 364],
    [16, 388, 384],
    [19, 400, 392],
    [31, 576, 560],
    [33, 584, 568],
    [41, 604, 588],
    [36, 608, 0],
    [37, 612, 592],
    [38, 616, 596],
    [39, 624, 604],
    [81, 640, 624],
    [82, 648, 632],
    [83, 652, 636],
    [106, 712, 688],
];
const UUID: usize = 256;
const TOTAL_MEMORY: usize = 288;

pub fn of<const BYTES: usize>(device: usize, release: usize) -> [u8; BYTES] {
    let mut properties = [0; BYTES];
    let mut put = |offset, bytes: &[u8]| properties[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0, NAME);
    put(UUID, &uuid(device));
    put(TOTAL_MEMORY, &DEVICE_BYTES.to_ne_bytes());
    for field in FIELDS.iter().filter(|field| field[release] != 0) {
        put(field[release], &attribute(field[0], device).to_ne_bytes());
    }
    properties
}
