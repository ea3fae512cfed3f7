//! Devices and their primary contexts.

use std::ffi::{c_char, c_int};

use rex_cubin::MAX_BLOCK_THREADS;

use super::{CURRENT, Driver, Error, Handle, Out, Result, current_device, entry_points};
use crate::counters;
use crate::kernel::{Dim, Geometry, Heap};
use crate::memory::DEVICE_BYTES;
use crate::settings::SETTINGS;

pub const NAME: &[u8] = b"rex simulator";

pub struct Device {
    pub heap: Heap,
    pub stack_limit: usize,
    printf_limit: usize,
    retained: u32,
    pub flags: u32,
}

/// A thread's stack is less than this.
const MOST_STACK_BYTES: usize = 512 << 10;
/// Two values of `CUlimit`.
pub const STACK: u32 = 0;
const HEAP: u32 = 2;

impl Default for Device {
    fn default() -> Self {
        Self {
            heap: Heap::default(),
            stack_limit: 1024,
            printf_limit: 1 << 20,
            retained: 0,
            flags: 0,
        }
    }
}

impl Device {
    /// The memory that the driver sets aside: the heap, and a stack for each thread that the device
    /// can hold.
    fn reserved_bytes(&self) -> usize {
        let threads = Geometry::MULTIPROCESSORS * Geometry::THREADS_EACH;
        self.heap.limit.saturating_add(self.stack_limit * threads as usize)
    }
}

impl Driver {
    pub(super) fn free_bytes(&self, device: usize) -> Option<usize> {
        // What a stream is about to free counts as free, or as the shelf's.
        let leaving = self.queues.operations().filter_map(|operation| match operation.work {
            super::work::Work::Free(address) => self.memory.find(address, 1),
            _ => None,
        });
        let leaving =
            leaving.chain(self.shelf.leaving.iter().filter_map(|it| self.memory.find(it.0, 1)));
        let leaving: usize =
            leaving.filter(|it| it.device == Some(device)).map(|it| it.length).sum();
        (DEVICE_BYTES + leaving)
            .checked_sub(self.memory.allocated(device) + self.shelf.bytes[device])?
            .checked_sub(self.devices[device].reserved_bytes())
    }

    pub(super) fn set_limit(&mut self, limit: u32, value: usize) -> Result {
        let device = current_device()?;
        match limit {
            STACK if value >= MOST_STACK_BYTES => return Err(Error::InvalidValue),
            HEAP if self.devices[device].heap.is_made => return Err(Error::InvalidValue),
            _ => {}
        }
        let before = std::mem::replace(self.limit(limit)?, value);
        if self.free_bytes(device).is_none() {
            *self.limit(limit)? = before;
            return Err(Error::OutOfMemory);
        }
        Ok(())
    }

    pub(super) fn device(&mut self, ordinal: c_int) -> Result<&mut Device> {
        self.devices.get_mut(ordinal as usize).ok_or(Error::InvalidDevice)
    }

    pub(super) fn retain(&mut self, ordinal: c_int) -> Result {
        let device = self.device(ordinal)?;
        if SETTINGS.devices[ordinal as usize].is_busy {
            return Err(Error::DeviceUnavailable);
        }
        counters::CONTEXTS.add((device.retained == 0).into());
        device.retained += 1;
        Ok(())
    }

    /// The value of a `CUlimit` in the current context.
    fn limit(&mut self, limit: u32) -> Result<&mut usize> {
        let device = &mut self.devices[current_device()?];
        match limit {
            STACK => Ok(&mut device.stack_limit),
            1 => Ok(&mut device.printf_limit),
            HEAP => Ok(&mut device.heap.limit),
            _ => Err(Error::NotSupported),
        }
    }

    /// A null context stands for the current one.
    fn synchronize_context(&mut self, context: Handle) -> Result {
        let device = context.checked_sub(1).map_or_else(current_device, Ok)?;
        self.devices.get(device).ok_or(Error::InvalidContext)?;
        self.wait_for(self.queues.ends(|stream| stream.device == device));
        Ok(())
    }

    pub(super) fn make_current(&self, context: Handle) -> Result {
        let device = context.checked_sub(1);
        if device.is_some_and(|device| device >= self.devices.len()) {
            return Err(Error::InvalidContext);
        }
        CURRENT.set(device);
        Ok(())
    }
}

/// An H100's value of a `CUdevice_attribute`. Features that are not simulated are absent.
pub fn attribute(attribute: usize, device: usize) -> u32 {
    let architecture = SETTINGS.devices[device].architecture;
    match attribute {
        1 => MAX_BLOCK_THREADS,
        2..=4 => Dim::MAX_BLOCK.0[attribute - 2],
        5..=7 => Dim::MAX_GRID.0[attribute - 5],
        8 | 97 => Geometry::MAX_SHARED_BYTES,
        9 => 64 << 10, // constant memory
        10 => 32,      // warp size
        11 => super::pitched::MOST_PITCH as u32,
        12 | 82 => Geometry::REGISTERS_EACH, // registers of a block and of a multiprocessor
        13 => 1_980_000,                     // clock, kHz
        16 => Geometry::MULTIPROCESSORS,
        19 | 41 | 83 => 1, // mapped host memory, unified addressing, managed memory
        91 | 99 => 1,      // registered host memory, at its own address
        31 => 1,           // concurrent kernels
        33 => SETTINGS.devices[device].bus(),
        36 => 2_619_000, // memory clock, kHz
        37 => 5120,      // memory bus, bits
        38 => 50 << 20,  // L2 cache
        39 => Geometry::THREADS_EACH,
        75 => architecture / 10,
        76 => architecture % 10,
        81 => Geometry::SHARED_BYTES_EACH,
        88 => crate::settings::promise_host_memory().into(), // pageable memory access
        106 => Geometry::BLOCKS_EACH,
        _ => 0,
    }
}

pub fn uuid(device: usize) -> [u8; 16] {
    (SETTINGS.devices[device].slot as u128 + 1).to_be_bytes()
}

pub fn write_text(text: &[u8], buffer: *mut c_char, capacity: c_int) -> Result {
    let room = usize::try_from(capacity).ok().and_then(|capacity| capacity.checked_sub(1));
    let text = text.iter().take(room.ok_or(Error::InvalidValue)?).chain(&[0]);
    text.enumerate().try_for_each(|(i, &byte)| Out(buffer.wrapping_add(i)).set(byte as c_char))
}

entry_points! {
    cuInit(_flags: u32) |driver| driver.devices.first().map(drop).ok_or(Error::NoDevice);
    cuDriverGetVersion(version: Out<u32>) |_| version.set(SETTINGS.driver.driver_number());
    cuDeviceGetCount(count: Out<c_int>) |driver| count.set(driver.devices.len() as c_int);
    cuDeviceGet(device: Out<c_int>, ordinal: c_int) |driver| {
        driver.device(ordinal)?;
        device.set(ordinal)
    };
    cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int) |driver| {
        driver.device(device)?;
        write_text(NAME, name, capacity)
    };
    cuDeviceGetUuid | cuDeviceGetUuid_v2(bytes: Out<[u8; 16]>, device: c_int) |driver| {
        driver.device(device)?;
        bytes.set(uuid(device as usize))
    };
    cuDeviceGetAttribute(value: Out<u32>, which: u32, device: c_int) |driver| {
        driver.device(device)?;
        value.set(attribute(which as usize, device as usize))
    };
    cuDeviceTotalMem | cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) |driver| {
        driver.device(device)?;
        bytes.set(DEVICE_BYTES)
    };
    cuDeviceCanAccessPeer(can: Out<c_int>, _device: c_int, _peer: c_int) |_| can.set(0);

    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) |driver| {
        driver.retain(device)?;
        context.set(device as Handle + 1)
    };
    cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(device: c_int) |driver| {
        let device = driver.device(device)?;
        device.retained = device.retained.checked_sub(1).ok_or(Error::InvalidContext)?;
        Ok(())
    };
    cuDevicePrimaryCtxGetState(device: c_int, flags: Out<u32>, active: Out<c_int>) |driver| {
        let device = driver.device(device)?;
        flags.set(device.flags)?;
        active.set((device.retained > 0).into())
    };
    cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2(device: c_int, flags: u32) |driver| {
        driver.device(device)?.flags = flags;
        Ok(())
    };
    cuCtxSetCurrent(context: Handle) |driver| driver.make_current(context);
    cuCtxGetCurrent(context: Out<Handle>) |_| context.set(CURRENT.get().map_or(0, |d| d + 1));
    cuCtxGetDevice(device: Out<c_int>) |_| device.set(current_device()? as c_int);
    cuCtxSynchronize() |driver| driver.synchronize_context(0);
    cuCtxSynchronize_v2(context: Handle) |driver| driver.synchronize_context(context);
    cuCtxGetLimit(value: Out<usize>, limit: u32) |driver| value.set(*driver.limit(limit)?);
    cuCtxSetLimit(limit: u32, value: usize) |driver| driver.set_limit(limit, value);
}
