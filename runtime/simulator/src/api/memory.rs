//! Allocations, on the devices and pinned on the host.

use std::ops::Range;

use super::guard::Backing;
use super::work::{self, Work};
use super::{Driver, Error, Handle, Out, Result, current_device, entry_points};
use crate::host::{Contents, Origin, visit};
use crate::memory::{ARENA, DEVICE_BYTES, Kind, Region};
use crate::{counters, fault};

/// `CU_MEMHOSTREGISTER_PORTABLE` and `CU_MEMHOSTREGISTER_DEVICEMAP`, which always hold.
const REGISTER_FLAGS: u32 = 3;

impl Driver {
    pub(super) fn allocate(&mut self, size: usize, kind: Kind) -> Result<usize> {
        if size == 0 {
            return Err(Error::InvalidValue);
        }
        let device = current_device()?;
        if kind == Kind::Allocation && self.free_bytes(device) < Some(size) {
            return Err(Error::OutOfMemory);
        }
        let start = self.place(size, kind, device).ok_or(Error::OutOfMemory)?;
        counters::ALLOCATIONS.add(1);
        visit::count(|calls| calls.allocated_bytes += size as u64);
        Ok(start)
    }

    pub(super) fn place(&mut self, size: usize, kind: Kind, device: usize) -> Option<usize> {
        let start = self.memory.allocate(size, kind, device, &mut self.random)?;
        self.memory.region_mut(start)?.story.made = Some(visit::origin());
        if kind == Kind::Allocation {
            visit::add_allocation(start..start + size);
        }
        Some(start)
    }

    pub(super) fn allocate_pinned(&mut self, size: usize) -> Result<usize> {
        let start = self.allocate(size, Kind::HostVisible)?;
        self.pin(start..start + size, Backing::Allocated);
        Ok(start)
    }

    fn pin(&mut self, range: Range<usize>, backing: Backing) {
        self.pinned.insert(range.start, (range.end, backing));
        work::ensure_progress();
    }

    pub(super) fn backing(&self, range: &Range<usize>) -> Backing {
        let below = self.pinned.range(..=range.start).next_back();
        below.filter(|(_, (end, _))| range.end <= *end).map_or(Backing::Pageable, |it| it.1.1)
    }

    /// The driver may or may not wait before it frees. A queued kernel faults when it runs.
    fn check_unneeded(&self, verb: &str, address: usize) {
        let Some(region) = self.memory.find(address, 1) else { return };
        for operation in self.queues.operations() {
            if let Some(work) = operation.work.using(&(region.start..region.end())) {
                fault::stop(format_args!(
                    "the host {verb} {region}, which a queued {work} needs\n  at {}\n  \
                     the {work} was queued at {}",
                    visit::origin(),
                    operation.ticket.origin
                ));
            }
        }
    }

    pub(super) fn free(&mut self, address: usize) -> Result {
        if self.pinned.get(&address).is_some_and(|(_, backing)| *backing == Backing::Registered) {
            return Err(Error::InvalidValue);
        }
        if self.shelf.remove(address).is_some() {
            counters::FREES.add(1);
        } else if address != 0 {
            self.check_unneeded("frees", address);
            self.release(address, visit::origin());
            counters::FREES.add(1);
        }
        Ok(())
    }

    pub(super) fn free_in_order(&mut self, address: usize, stream: Handle) -> Result {
        let stream = self.stream(stream)?;
        if !ARENA.contains(&address) {
            return if address == 0 { Ok(()) } else { Err(Error::InvalidValue) };
        }
        self.enqueue(stream, Work::Free(address));
        counters::FREES.add(1);
        Ok(())
    }

    pub(super) fn release(&mut self, address: usize, origin: Origin) -> Range<usize> {
        let kind = if ARENA.contains(&address) { Kind::Allocation } else { Kind::HostVisible };
        let Some(region) = self.memory.region_mut(address).filter(|region| region.kind == kind)
        else {
            let place = self.memory.describe(address, 1);
            fault::stop(format_args!("the host frees an address {place}\n  at {origin}"));
        };
        region.story.freed = Some(origin);
        if let Some(mut contents) = Contents::lock() {
            contents.free(address);
        }
        self.pinned.remove(&address);
        address..address + self.memory.free(address, kind).unwrap_or(0)
    }

    fn register(&mut self, start: usize, length: usize, flags: u32) -> Result {
        current_device()?;
        let is_valid = start != 0 && length != 0 && !ARENA.contains(&start);
        let end = start.checked_add(length).filter(|_| is_valid).ok_or(Error::InvalidValue)?;
        if flags & !REGISTER_FLAGS != 0 {
            return Err(Error::NotSupported);
        }
        let is_taken = self.pinned.range(..end).next_back().is_some_and(|(_, it)| it.0 > start);
        if is_taken || self.memory.find(start, 1).is_some() {
            return Err(Error::AlreadyRegistered);
        }
        let (kind, story) = (Kind::HostVisible, Default::default());
        self.memory.insert(Region { start, length, kind, device: None, name: None, story });
        self.pin(start..end, Backing::Registered);
        Ok(())
    }

    fn unregister(&mut self, start: usize) -> Result {
        let Some(&(end, Backing::Registered)) = self.pinned.get(&start) else {
            return Err(Error::NotRegistered);
        };
        self.check_unneeded("unregisters", start);
        self.pinned.remove(&start);
        self.memory.remove_within(&(start..end));
        Ok(())
    }
}

entry_points! {
    cuMemAlloc | cuMemAlloc_v2(address: Out<usize>, size: usize)
        |driver| address.set(driver.allocate(size, Kind::Allocation)?);
    cuMemAllocAsync(address: Out<usize>, size: usize, stream: Handle) |driver| {
        driver.stream(stream)?;
        address.set(driver.allocate(size, Kind::Allocation)?)
    };
    cuMemAllocManaged(address: Out<usize>, size: usize)
        |driver| address.set(driver.allocate(size, Kind::HostVisible)?);
    cuMemAllocHost | cuMemAllocHost_v2 | cuMemHostAlloc(address: Out<usize>, size: usize)
        |driver| address.set(driver.allocate_pinned(size)?);
    cuMemFree | cuMemFree_v2 | cuMemFreeHost(address: usize) |driver| driver.free(address);
    cuMemFreeAsync(address: usize, stream: Handle) |driver| driver.free_in_order(address, stream);
    cuMemGetAddressRange | cuMemGetAddressRange_v2(start: Out<usize>, size: Out<usize>, at: usize)
        |driver| {
            current_device()?;
            let region = driver.memory.find(at, 1).ok_or(Error::NotFound)?;
            start.set(region.start)?;
            size.set(region.length)
        };
    cuPointerGetAttributes(count: u32, which: *const u32, answers: *const *mut u32, address: usize)
        |driver| {
            const MEMORY_TYPE: u32 = 2;
            const IS_MANAGED: u32 = 8;
            let is_pinned = driver.backing(&(address..address.saturating_add(1))) != Backing::Pageable;
            let kind = driver.memory.find(address, 1).map(|region| region.kind);
            (0..count as usize).try_for_each(|index| {
                // SAFETY: the caller gives that many attributes, with room for each answer.
                let (attribute, answer) = unsafe { (*which.add(index), Out(*answers.add(index))) };
                answer.set(match attribute {
                    MEMORY_TYPE if is_pinned => 1,
                    MEMORY_TYPE => kind.map_or(0, |_| 2),
                    IS_MANAGED => (kind == Some(Kind::HostVisible) && !is_pinned).into(),
                    _ => return Err(Error::NotSupported),
                })
            })
        };
    cuMemGetInfo | cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) |driver| {
        free.set(driver.free_bytes(current_device()?).unwrap_or(0))?;
        total.set(DEVICE_BYTES)
    };

    cuMemHostRegister | cuMemHostRegister_v2(start: usize, size: usize, flags: u32)
        |driver| driver.register(start, size, flags);
    cuMemHostUnregister(start: usize) |driver| driver.unregister(start);
    cuMemHostGetDevicePointer | cuMemHostGetDevicePointer_v2(address: Out<usize>, host: usize)
        |driver| match driver.backing(&(host..host.saturating_add(1))) {
            Backing::Pageable => Err(Error::InvalidValue),
            _ => address.set(host),
        };
}
