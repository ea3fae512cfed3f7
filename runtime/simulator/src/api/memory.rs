//! Allocations and copies.

use super::{Driver, Error, Handle, Out, Result, current_device, entry_points};
use crate::memory::{ARENA, DEVICE_BYTES, Kind, Window};
use crate::{counters, fault};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Device,
}

impl Driver {
    fn allocate(&mut self, address: Out<usize>, size: usize, kind: Kind) -> Result {
        if size == 0 {
            return Err(Error::InvalidValue);
        }
        let device = current_device()?;
        if kind == Kind::Allocation && self.free_bytes(device) < Some(size) {
            return Err(Error::OutOfMemory);
        }
        let start = self.memory.allocate(size, kind, device, &mut self.random);
        counters::ALLOCATIONS.add(1);
        address.set(start.ok_or(Error::OutOfMemory)?)
    }

    fn free(&mut self, address: usize) -> Result {
        if address == 0 {
            return Ok(());
        }
        let kind = if ARENA.contains(&address) { Kind::Allocation } else { Kind::HostVisible };
        if self.memory.free(address, kind).is_none() {
            let place = self.memory.describe(address, 1);
            fault::stop(format_args!("the host frees an address {place}"));
        }
        counters::FREES.add(1);
        Ok(())
    }

    /// Checks one end of a copy, and makes it accessible. Also says whether it is constant.
    fn open(&self, what: &str, side: Side, address: usize, size: usize) -> (Window, bool) {
        let kind = self.memory.find(address, size).map(|region| region.kind);
        let legal = match side {
            Side::Device => matches!(
                kind,
                Some(Kind::Allocation | Kind::HostVisible | Kind::Global | Kind::Constant)
            ),
            Side::Host => address != 0 && !ARENA.contains(&address),
        };
        if !legal {
            let side = if side == Side::Host { "host" } else { "device" };
            let place = self.memory.describe(address, size);
            fault::stop(format_args!("the {side} {what} of {size} bytes is {place}"));
        }
        (Window::open(address..address + size), kind == Some(Kind::Constant))
    }

    fn copy(&self, to: (Side, usize), from: (Side, usize), size: usize, stream: Handle) -> Result {
        self.check_stream(stream)?;
        if size == 0 {
            return Ok(());
        }
        let (_to, constant) = self.open("destination of a copy", to.0, to.1, size);
        let _from = self.open("source of a copy", from.0, from.1, size);
        match (to.0, from.0) {
            (Side::Device, Side::Device) => counters::BYTES_WITHIN_DEVICE.add(size),
            (Side::Device, Side::Host) => {
                counters::COPIES_TO_DEVICE.add(1);
                counters::BYTES_TO_DEVICE.add(size);
            }
            (Side::Host, _) => {
                counters::COPIES_TO_HOST.add(1);
                counters::BYTES_TO_HOST.add(size);
            }
        }
        // SAFETY: the device's ranges are checked and open; the caller vouches for the host's.
        unsafe {
            if !constant {
                libc::memmove(to.1 as *mut _, from.1 as *const _, size);
            } else if libc::memcmp(to.1 as *const _, from.1 as *const _, size) != 0 {
                fault::stop("a copy changes a constant of the device code");
            }
        }
        Ok(())
    }

    fn set<T: Copy>(&self, address: usize, value: T, count: usize, stream: Handle) -> Result {
        self.check_stream(stream)?;
        let size = count.checked_mul(size_of::<T>()).ok_or(Error::InvalidValue)?;
        if size == 0 {
            return Ok(());
        }
        let (_window, constant) = self.open("destination of a fill", Side::Device, address, size);
        if constant || !(address as *const T).is_aligned() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the range is checked, open and aligned.
        unsafe { std::slice::from_raw_parts_mut(address as *mut T, count) }.fill(value);
        Ok(())
    }
}

entry_points! {
    cuMemAlloc | cuMemAlloc_v2 | cuMemAllocAsync(address: Out<usize>, size: usize) |driver| {
        driver.allocate(address, size, Kind::Allocation)
    };
    cuMemAllocHost | cuMemAllocHost_v2 | cuMemAllocManaged(address: Out<usize>, size: usize)
        |driver| driver.allocate(address, size, Kind::HostVisible);
    cuMemFree | cuMemFree_v2 | cuMemFreeAsync | cuMemFreeHost(address: usize)
        |driver| driver.free(address);
    cuMemGetInfo | cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) |driver| {
        free.set(driver.free_bytes(current_device()?).unwrap_or(0))?;
        total.set(DEVICE_BYTES)
    };

    cuMemcpyHtoD | cuMemcpyHtoD_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy((Side::Device, to), (Side::Host, from), size, 0);
    cuMemcpyDtoH | cuMemcpyDtoH_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy((Side::Host, to), (Side::Device, from), size, 0);
    cuMemcpyDtoD | cuMemcpyDtoD_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy((Side::Device, to), (Side::Device, from), size, 0);
    cuMemcpyHtoDAsync | cuMemcpyHtoDAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy((Side::Device, to), (Side::Host, from), size, stream);
    cuMemcpyDtoHAsync | cuMemcpyDtoHAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy((Side::Host, to), (Side::Device, from), size, stream);
    cuMemcpyDtoDAsync | cuMemcpyDtoDAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy((Side::Device, to), (Side::Device, from), size, stream);
    cuMemcpyPeerAsync(
        to: usize, _to_context: Handle, from: usize, _context: Handle, size: usize, stream: Handle,
    ) |driver| driver.copy((Side::Device, to), (Side::Device, from), size, stream);

    cuMemsetD8 | cuMemsetD8_v2(address: usize, value: u8, count: usize)
        |driver| driver.set(address, value, count, 0);
    cuMemsetD8Async(address: usize, value: u8, count: usize, stream: Handle)
        |driver| driver.set(address, value, count, stream);
    cuMemsetD16Async(address: usize, value: u16, count: usize, stream: Handle)
        |driver| driver.set(address, value, count, stream);
    cuMemsetD32Async(address: usize, value: u32, count: usize, stream: Handle)
        |driver| driver.set(address, value, count, stream);
}
