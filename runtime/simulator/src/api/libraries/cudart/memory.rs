//! The runtime's allocations, copies and fills.

use std::ffi::c_int;

use super::routines;
use crate::api::copy::{End, Extent, Side};
use crate::api::guard::Backing;
use crate::api::libraries::serves_host;
use crate::api::{Driver, Error, Handle, Out, Result, current_device};
use crate::memory::Kind;

const PITCH_BYTES: usize = 512;
/// A `cudaMemcpyKind`.
const DEVICE_TO_DEVICE: u32 = 3;

/// `cudaPitchedPtr`.
#[repr(C)]
struct Pitched {
    start: usize,
    pitch: usize,
    _width: usize,
    height: usize,
}

#[repr(C)]
struct Volume {
    array: Handle,
    corner: Extent,
    memory: Pitched,
}

/// `cudaMemcpy3DParms`.
#[repr(C)]
struct Cuboid {
    from: Volume,
    to: Volume,
    extent: Extent,
    kind: u32,
}

/// The start of `cudaPointerAttributes`.
#[repr(C)]
struct Attributes {
    kind: u32,
    device: c_int,
    on_device: usize,
    on_host: usize,
}

/// An address, with the bytes from one row to the next and from one plane to the next.
type Rows = (usize, [usize; 2]);

impl Volume {
    fn rows(&self) -> Result<Rows> {
        let ([x, y, z], Pitched { start, pitch, height, .. }) = (self.corner, &self.memory);
        let plane = pitch.wrapping_mul(*height);
        let offset = z.wrapping_mul(plane).wrapping_add(y.wrapping_mul(*pitch)).wrapping_add(x);
        let rows = (start.wrapping_add(offset), [*pitch, plane]);
        if self.array == 0 { Ok(rows) } else { Err(Error::NotSupported) }
    }
}

impl Driver {
    pub(in crate::api::libraries) fn allocate_on_device(&mut self, size: usize) -> Result<usize> {
        let kind = if serves_host() { Kind::HostVisible } else { Kind::Allocation };
        if size == 0 { Ok(0) } else { self.allocate(size, kind) }
    }

    /// `kind` is a `cudaMemcpyKind`.
    pub(in crate::api::libraries) fn copy_rows(
        &mut self,
        [to, from]: [Rows; 2],
        extent: Extent,
        kind: u32,
        stream: Option<Handle>,
    ) -> Result {
        const DEFAULT: u32 = 4;
        let end = |(start, pitches): Rows, on_device: u32| {
            let side = match kind {
                _ if extent[1] > 1 && pitches[0] < extent[0] => return Err(Error::InvalidValue),
                DEFAULT => self.side(start),
                0..DEFAULT if kind & on_device != 0 => self.device_side(start),
                0..DEFAULT => Side::Host,
                _ => return Err(Error::InvalidDirection),
            };
            Ok(End { side, start, pitches })
        };
        self.copy(end(to, 1)?, end(from, 2)?, extent, stream)?;
        stream.is_none().then(|| self.note_synchronous());
        Ok(())
    }

    fn copy_run(&mut self, ends: [usize; 2], size: usize, kind: u32, on: Option<Handle>) -> Result {
        self.copy_rows(ends.map(|start| (start, [0; 2])), [size, 1, 1], kind, on)
    }

    fn copy_volume(&mut self, cuboid: Option<&Cuboid>, stream: Option<Handle>) -> Result {
        let Cuboid { from, to, extent, kind } = cuboid.ok_or(Error::InvalidValue)?;
        self.copy_rows([to.rows()?, from.rows()?], *extent, *kind, stream)
    }

    fn fill_rows(
        &mut self,
        [start, pitch, width, rows]: [usize; 4],
        value: u8,
        stream: Option<Handle>,
    ) -> Result {
        let row = |row: usize| start.wrapping_add(row.wrapping_mul(pitch));
        (0..rows).try_for_each(|it| self.fill(row(it), &[value], width, stream))?;
        stream.is_none().then(|| self.note_synchronous());
        Ok(())
    }

    fn attributes(&self, address: usize) -> Result<Attributes> {
        let Some(region) = self.memory.find(address, 1) else {
            return Ok(Attributes { kind: 0, device: -2, on_device: 0, on_host: address });
        };
        let (kind, on_host) = match region.kind {
            Kind::HostVisible if self.backing(&(address..address + 1)) == Backing::Pageable => {
                (3, address)
            }
            Kind::HostVisible => (1, address),
            _ => (2, 0),
        };
        let device = region.device.map_or_else(current_device, Ok)? as c_int;
        Ok(Attributes { kind, device, on_device: address, on_host })
    }
}

routines! {
    cudaMalloc | cudaMallocAsync(address: Out<usize>, size: usize)
        |driver| address.set(driver.allocate_on_device(size)?);
    cudaMallocPitch(address: Out<usize>, pitch: Out<usize>, width: usize, rows: usize) |driver| {
        let width = width.checked_next_multiple_of(PITCH_BYTES).ok_or(Error::OutOfMemory)?;
        pitch.set(width)?;
        address.set(driver.allocate_on_device(width.saturating_mul(rows))?)
    };
    cudaMallocManaged(address: Out<usize>, size: usize)
        |driver| address.set(if size == 0 { 0 } else { driver.allocate(size, Kind::HostVisible)? });
    cudaMallocHost | cudaHostAlloc(address: Out<usize>, size: usize)
        |driver| address.set(if size == 0 { 0 } else { driver.allocate_pinned(size)? });
    cudaFreeAsync(address: usize, stream: Handle) |driver| match serves_host() {
        true => driver.free(address),
        false => driver.free_in_order(address, stream),
    };
    cudaPointerGetAttributes(attributes: Out<Attributes>, address: usize)
        |driver| attributes.set(driver.attributes(address)?);

    cudaMemcpy(to: usize, from: usize, size: usize, kind: u32)
        |driver| driver.copy_run([to, from], size, kind, None);
    cudaMemcpyAsync(to: usize, from: usize, size: usize, kind: u32, stream: Handle)
        |driver| driver.copy_run([to, from], size, kind, Some(stream));
    cudaMemcpyPeer(to: usize, _device: c_int, from: usize, _peer: c_int, size: usize)
        |driver| driver.copy_run([to, from], size, DEVICE_TO_DEVICE, None);
    cudaMemcpyPeerAsync(
        to: usize, _device: c_int, from: usize, _peer: c_int, size: usize, stream: Handle,
    ) |driver| driver.copy_run([to, from], size, DEVICE_TO_DEVICE, Some(stream));
    cudaMemcpy2D(
        to: usize, to_pitch: usize, from: usize, pitch: usize, width: usize, rows: usize, kind: u32,
    ) |driver| {
        driver.copy_rows([(to, [to_pitch, 0]), (from, [pitch, 0])], [width, rows, 1], kind, None)
    };
    cudaMemcpy2DAsync(
        to: usize, to_pitch: usize, from: usize, pitch: usize, width: usize, rows: usize, kind: u32,
        stream: Handle,
    ) |driver| {
        let ends = [(to, [to_pitch, 0]), (from, [pitch, 0])];
        driver.copy_rows(ends, [width, rows, 1], kind, Some(stream))
    };
    cudaMemcpy3D(copy: Option<&Cuboid>) |driver| driver.copy_volume(copy, None);
    cudaMemcpy3DAsync(copy: Option<&Cuboid>, stream: Handle)
        |driver| driver.copy_volume(copy, Some(stream));

    cudaMemset(start: usize, value: c_int, size: usize)
        |driver| driver.fill_rows([start, 0, size, 1], value as u8, None);
    cudaMemsetAsync(start: usize, value: c_int, size: usize, stream: Handle)
        |driver| driver.fill_rows([start, 0, size, 1], value as u8, Some(stream));
    cudaMemset2D(start: usize, pitch: usize, value: c_int, width: usize, rows: usize)
        |driver| driver.fill_rows([start, pitch, width, rows], value as u8, None);
    cudaMemset2DAsync(
        start: usize, pitch: usize, value: c_int, width: usize, rows: usize, stream: Handle,
    ) |driver| driver.fill_rows([start, pitch, width, rows], value as u8, Some(stream));
}
