//! The routines that choose devices, and ask about them.

use std::ffi::CStr;

use rex_abi::openacc as abi;

use super::{site, target};
use crate::construct::control;
use crate::construct::site::{Site, keep_text};
use crate::engine::target::Target;
use crate::host::current::{self, DeviceType};
use crate::interface::fortran::Argument;
use crate::program::registry;

fn decode(code: i64) -> DeviceType {
    match code {
        abi::DEVICE_DEFAULT => DeviceType::Default.resolved(),
        abi::DEVICE_HOST => DeviceType::Host,
        abi::DEVICE_NOT_HOST | abi::DEVICE_NVIDIA => DeviceType::Gpu,
        abi::DEVICE_CURRENT => current::device_type(),
        _ => DeviceType::Foreign,
    }
}

pub fn acc_get_num_devices(kind: i64) -> i64 {
    current::count(decode(kind))
}

pub fn acc_set_device_type(kind: i64) {
    current::select(&site("acc_set_device_type"), decode(kind), None);
}

pub fn acc_get_device_type() -> i64 {
    if current::device_type() == DeviceType::Gpu { abi::DEVICE_NVIDIA } else { abi::DEVICE_HOST }
}

/// Without a type, the number is for them all.
pub fn acc_set_device_num(number: i64, kind: i64) {
    let kind = if kind == abi::DEVICE_NONE { current::device_type() } else { decode(kind) };
    current::select(&site("acc_set_device_num"), kind, Some(number));
}

pub fn acc_get_device_num(kind: i64) -> i64 {
    match decode(kind) {
        DeviceType::Host => 0,
        kind if current::count(kind) > 0 => current::gpu_number(),
        _ => -1,
    }
}

pub fn acc_init(kind: i64) {
    control::start(&site("acc_init"), decode(kind), None);
}

pub fn acc_init_device(number: i64, kind: i64) {
    control::start(&site("acc_init_device"), decode(kind), Some(number));
}

pub fn acc_shutdown(kind: i64) {
    control::shut_down(&site("acc_shutdown"), decode(kind), None);
}

pub fn acc_shutdown_device(number: i64, kind: i64) {
    control::shut_down(&site("acc_shutdown_device"), decode(kind), Some(number));
}

/// Device code has its own.
pub fn acc_on_device(kind: i64) -> bool {
    kind == abi::DEVICE_HOST
}

/// `acc_device_current` overrides the number.
fn gpu(site: &Site, number: i64, kind: i64) -> Option<Target<'_>> {
    let number = if kind == abi::DEVICE_CURRENT { current::gpu_number() } else { number };
    let devices = registry::start().as_ref().ok().filter(|_| decode(kind) == DeviceType::Gpu)?;
    Target::each(devices, site).find(|it| i64::from(it.number) == number)
}

/// What rex keeps for later counts as free.
fn free_bytes(target: Target) -> usize {
    let free = target.open().then(|| target.devices.driver.free_bytes(target.gpu()).ok()).flatten();
    free.map_or(0, |bytes| bytes + target.openacc().idle_bytes(target))
}

pub fn acc_get_property(number: i64, kind: i64, property: i64) -> usize {
    match (property, gpu(&site("acc_get_property"), number, kind)) {
        (abi::PROPERTY_MEMORY, Some(target)) => target.gpu().memory_bytes,
        (abi::PROPERTY_FREE_MEMORY, Some(target)) => free_bytes(target),
        (abi::PROPERTY_SHARED_MEMORY_SUPPORT, None) => (decode(kind) == DeviceType::Host).into(),
        (abi::PROPERTY_SHARED_MEMORY_SUPPORT, Some(_)) => registry::shares_memory().into(),
        _ => 0,
    }
}

pub fn property_text(number: i64, kind: i64, property: i64) -> Option<&'static CStr> {
    Some(keep_text(match (property, gpu(&Site::NONE, number, kind)) {
        (abi::PROPERTY_NAME, Some(it)) => it.devices.driver.model(it.gpu()),
        (abi::PROPERTY_VENDOR, Some(_)) => "NVIDIA".into(),
        (abi::PROPERTY_DRIVER, Some(it)) => format!("CUDA {}", it.devices.driver.release()?),
        (abi::PROPERTY_NAME, None) if decode(kind) == DeviceType::Host => "host".into(),
        _ => return None,
    }))
}

/// # Safety
/// The string is a character variable.
pub unsafe fn store_property_text(number: i64, kind: i64, property: i64, string: Argument) {
    let text = property_text(number, kind, property).unwrap_or_default().to_bytes();
    let padded = text.iter().chain(std::iter::repeat(&b' ')).take(string.element());
    // SAFETY: the caller's promise.
    padded
        .enumerate()
        .for_each(|(at, &byte)| unsafe { *((string.address() + at) as *mut u8) = byte });
}

pub fn acc_get_memory() -> usize {
    acc_get_property(0, abi::DEVICE_CURRENT, abi::PROPERTY_MEMORY)
}

pub fn acc_get_free_memory() -> usize {
    acc_get_property(0, abi::DEVICE_CURRENT, abi::PROPERTY_FREE_MEMORY)
}

pub fn acc_clear_freelists() {
    target(&site("acc_clear_freelists")).into_iter().for_each(|it| _ = it.trim());
}

pub fn acc_get_current_cuda_device() -> usize {
    target(&Site::NONE).map_or(0, |it| it.gpu().handle as usize)
}

pub fn acc_get_current_cuda_context() -> usize {
    target(&Site::NONE).and_then(|it| it.devices.driver.context(it.gpu()).ok()).unwrap_or(0)
}
