//! Copies of rectangles and boxes.

use super::copy::{End, Extent, Side};
use super::{Driver, Error, Handle, Result, entry_points};

/// The most that `CU_DEVICE_ATTRIBUTE_MAX_PITCH` allows.
pub const MOST_PITCH: usize = i32::MAX as usize;

/// The fields that say where either end of a copy is.
#[derive(Clone, Copy)]
#[repr(C)]
struct Memory {
    /// A `CUmemorytype`.
    kind: u32,
    host: usize,
    device: usize,
    _array: Handle,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Plane {
    corner: [usize; 2],
    memory: Memory,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Rectangle {
    from: Plane,
    to: Plane,
    extent: [usize; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Volume {
    corner: Extent,
    _detail: usize,
    memory: Memory,
    _reserved: usize,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Cuboid {
    from: Volume,
    to: Volume,
    extent: Extent,
}

impl Driver {
    fn end(&self, volume: Volume, [width, rows, planes]: Extent) -> Result<End> {
        let Volume { corner: [x, y, z], memory, pitch, height, .. } = volume;
        let (side, base) = match memory.kind {
            1 => (Side::Host, memory.host),
            2 => (Side::Device, memory.device),
            3 => return Err(Error::NotSupported),
            4 => (self.side(memory.device), memory.device),
            _ => return Err(Error::InvalidValue),
        };
        // Zeros stand for the extent itself.
        let pitch = if pitch == 0 { width } else { pitch };
        let height = if height == 0 { rows } else { height };
        let start = || {
            let fits = x.checked_add(width)? <= pitch
                && pitch <= MOST_PITCH
                && (planes == 1 || y.checked_add(rows)? <= height);
            let row = z.checked_mul(height)?.checked_add(y)?;
            base.checked_add(row.checked_mul(pitch)?)?.checked_add(x).filter(|_| fits)
        };
        let (start, plane) = start().zip(pitch.checked_mul(height)).ok_or(Error::InvalidValue)?;
        Ok(End { side, start, pitches: [pitch, plane] })
    }

    fn copy_cuboid(&mut self, cuboid: Option<&Cuboid>, stream: Option<Handle>) -> Result {
        let Cuboid { from, to, extent } = *cuboid.ok_or(Error::InvalidValue)?;
        self.copy(self.end(to, extent)?, self.end(from, extent)?, extent, stream)
    }

    fn copy_rectangle(&mut self, rectangle: Option<&Rectangle>, stream: Option<Handle>) -> Result {
        let Rectangle { from, to, extent: [width, rows] } =
            *rectangle.ok_or(Error::InvalidValue)?;
        let [from, to] = [from, to].map(|Plane { corner: [x, y], memory, pitch }| Volume {
            corner: [x, y, 0],
            _detail: 0,
            memory,
            _reserved: 0,
            pitch,
            height: 0,
        });
        self.copy_cuboid(Some(&Cuboid { from, to, extent: [width, rows, 1] }), stream)
    }
}

entry_points! {
    cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2(copy: Option<&Rectangle>)
        |driver| driver.copy_rectangle(copy, None);
    cuMemcpy2DAsync_v2(copy: Option<&Rectangle>, stream: Handle)
        |driver| driver.copy_rectangle(copy, Some(stream));
    cuMemcpy3D_v2(copy: Option<&Cuboid>) |driver| driver.copy_cuboid(copy, None);
    cuMemcpy3DAsync_v2(copy: Option<&Cuboid>, stream: Handle)
        |driver| driver.copy_cuboid(copy, Some(stream));
}
