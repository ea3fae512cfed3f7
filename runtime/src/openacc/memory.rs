//! The routines that deal in device addresses. OpenMP's do most of their work.

use std::ffi::{c_int, c_void};
use std::mem::transmute;

use rex_abi::openacc::ASYNC_SYNC;

use super::arguments::Data;
use super::{site, target};
use crate::construct::Item;
use crate::construct::presence::presence;
use crate::construct::queues::resolve;
use crate::construct::site::Site;
use crate::engine::Presence;
use crate::engine::target::Target;
use crate::host::claims;
use crate::host::current::{self, DeviceType};
use crate::interface::c::rex_device_routine;
use crate::program::registry;
use crate::report::stop;

const HOST: c_int = -1;

/// Calls one of OpenMP's routines.
macro_rules! openmp {
    ($name:literal($($argument:expr => $ty:ty),*) -> $result:ty) => {
        // SAFETY: those are the routine's types, and the program vouches for its addresses.
        unsafe {
            let routine = rex_device_routine($name.as_ptr());
            transmute::<*mut c_void, unsafe extern "C" fn($($ty),*) -> $result>(routine)($($argument),*)
        }
    };
}

fn current_number(site: &Site) -> c_int {
    target(site).map_or(HOST, |it| it.number)
}

pub fn acc_malloc(bytes: usize) -> usize {
    let device = current_number(&site("acc_malloc"));
    openmp!(c"omp_target_alloc"(bytes => usize, device => c_int) -> usize)
}

pub fn acc_free(address: usize) {
    let device = current_number(&site("acc_free"));
    openmp!(c"omp_target_free"(address => usize, device => c_int) -> ());
}

pub fn acc_map_data(data: Data, address: usize, bytes: Option<i64>) {
    let site = site("acc_map_data");
    let span = data.sized(&site, bytes).span();
    let Some(target) = target(&site).filter(|_| !span.is_empty()) else { return };
    claims::meet_construct(None);
    if !matches!(presence(target, &Item::over(span.clone())), Presence::Absent) {
        stop(format_args!("{site}: the data at {:#x} is present already", span.start));
    }
    let (host, bytes, device) = (span.start, span.len(), target.number);
    let status = openmp!(c"omp_target_associate_ptr"(
        host => usize, address => usize, bytes => usize, 0 => usize, device => c_int
    ) -> c_int);
    if status != 0 {
        stop(format_args!("{site}: the device address is null"));
    }
}

pub fn acc_unmap_data(Data { address, .. }: Data) {
    let site = site("acc_unmap_data");
    let Some(target) = target(&site).filter(|_| address != 0) else { return };
    if openmp!(c"omp_target_disassociate_ptr"(address => usize, target.number => c_int) -> c_int)
        != 0
    {
        stop(format_args!("{site}: `acc_map_data` has not mapped the data at {address:#x}"));
    }
}

/// The device's copy of so many bytes, if it has one.
fn device_address(target: Target, address: usize, bytes: usize) -> Option<usize> {
    let is_present =
        matches!(presence(target, &Item::over(address..address + bytes)), Presence::Whole);
    is_present
        .then(|| openmp!(c"omp_get_mapped_ptr"(address => usize, target.number => c_int) -> usize))
        .or(registry::shares_memory().then_some(address))
}

pub fn acc_deviceptr(Data { address, .. }: Data) -> usize {
    target(&site("acc_deviceptr")).map_or(address, |it| device_address(it, address, 1).unwrap_or(0))
}

pub fn acc_hostptr(address: usize) -> usize {
    target(&site("acc_hostptr"))
        .map_or(address, |it| it.openacc().host_address(it, address).unwrap_or(0))
}

/// Each end is an address, and the number of its device.
fn copy(
    site: &Site,
    (to, to_device): (usize, c_int),
    (from, from_device): (usize, c_int),
    bytes: usize,
) {
    let status = openmp!(c"omp_target_memcpy"(
        to => usize, from => usize, bytes => usize, 0 => usize, 0 => usize,
        to_device => c_int, from_device => c_int
    ) -> c_int);
    if status != 0 {
        stop(format_args!("{site}: an address is null"));
    }
}

/// Each end is an address, and whether it is the current device's.
fn copy_here(routine: &str, ends: [(usize, bool); 2], bytes: usize, queue: i64) {
    let site = site(routine);
    let target = target(&site);
    claims::meet_construct(None);
    let _queue =
        target.zip(resolve(&site, queue)).map(|(it, queue)| it.openacc().choose(it, queue));
    let [to, from] =
        ends.map(|(at, is_there)| (at, target.filter(|_| is_there).map_or(HOST, |it| it.number)));
    copy(&site, to, from, bytes);
}

pub fn acc_memcpy_to_device(to: usize, from: Data, bytes: usize) {
    copy_here("acc_memcpy_to_device", [(to, true), (from.address, false)], bytes, ASYNC_SYNC);
}

pub fn acc_memcpy_to_device_async(to: usize, from: Data, bytes: usize, queue: i64) {
    copy_here("acc_memcpy_to_device_async", [(to, true), (from.address, false)], bytes, queue);
}

pub fn acc_memcpy_from_device(to: Data, from: usize, bytes: usize) {
    copy_here("acc_memcpy_from_device", [(to.address, false), (from, true)], bytes, ASYNC_SYNC);
}

pub fn acc_memcpy_from_device_async(to: Data, from: usize, bytes: usize, queue: i64) {
    copy_here("acc_memcpy_from_device_async", [(to.address, false), (from, true)], bytes, queue);
}

pub fn acc_memcpy_device(to: usize, from: usize, bytes: usize) {
    copy_here("acc_memcpy_device", [(to, true), (from, true)], bytes, ASYNC_SYNC);
}

pub fn acc_memcpy_device_async(to: usize, from: usize, bytes: usize, queue: i64) {
    copy_here("acc_memcpy_device_async", [(to, true), (from, true)], bytes, queue);
}

pub fn acc_memcpy_d2d(to: Data, from: Data, bytes: usize, to_device: i64, from_device: i64) {
    acc_memcpy_d2d_async(to, from, bytes, to_device, from_device, ASYNC_SYNC);
}

/// It waits for the source's queue, and then copies at once.
pub fn acc_memcpy_d2d_async(
    to: Data,
    from: Data,
    bytes: usize,
    to_device: i64,
    from_device: i64,
    queue: i64,
) {
    let site = site("acc_memcpy_d2d");
    let devices =
        registry::start().as_ref().ok().filter(|_| current::device_type() == DeviceType::Gpu);
    let end = |address, number, queue: Option<i64>| {
        let Some(devices) = devices.filter(|_| bytes > 0) else { return (address, HOST) };
        let number = current::gpu(&site, number);
        let target = Target { devices, number: number as c_int, site: &site };
        let absent = || {
            stop(format_args!("{site}: the data at {address:#x} is not present on device {number}"))
        };
        let copy = device_address(target, address, bytes).unwrap_or_else(absent);
        queue.is_some().then(|| target.openacc().wait(target, queue));
        (copy, target.number)
    };
    copy(
        &site,
        end(to.address, to_device, None),
        end(from.address, from_device, resolve(&site, queue)),
        bytes,
    );
}
