//! OpenMP's device routines. Each returns when its work is done, unless that is a copy in one of
//! OpenACC's queues.
//!
//! They also serve a program that has no device, whose only number is then the host's.

use std::ffi::{CStr, c_int, c_void};

use super::boxes::Run;
use super::table::Home;
use super::{Direct, lanes};
use crate::construct::site::Site;
use crate::data::storage::Storage;
use crate::engine::cuda::Driver;
use crate::engine::target::Target;
use crate::engine::{Engine, Queue};
use crate::program::registry;
use crate::report::stop;

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

pub fn find(name: &CStr) -> Option<*mut c_void> {
    Some(match name.to_bytes() {
        b"omp_get_num_devices" | b"omp_get_initial_device" | b"omp_get_device_num" => host as _,
        b"omp_target_alloc" => allocate as _,
        b"omp_target_free" => free as _,
        b"omp_target_is_present" => is_present as _,
        b"omp_get_mapped_ptr" => mapped as _,
        b"omp_target_associate_ptr" => associate as _,
        b"omp_target_disassociate_ptr" => disassociate as _,
        b"omp_target_memset" => fill as _,
        b"omp_target_memcpy" => copy as _,
        b"omp_target_memcpy_rect" => copy_box as _,
        _ => return None,
    })
}

/// The host's number, which is the count of the devices.
extern "C" fn host() -> c_int {
    registry::start().as_ref().map_or(0, |devices| devices.gpus.len() as c_int)
}

#[derive(Clone, Copy)]
enum Place {
    Host,
    Device(&'static Direct, Target<'static>),
    Nowhere,
}

/// A GPU that cannot be used stands for the host, which runs its constructs.
fn place(number: c_int) -> Place {
    static SITE: Site = Site::NONE;
    let devices = registry::start().as_ref().ok();
    match devices.and_then(|devices| Some((devices, Direct::of(devices)?))) {
        _ if number == -1 || number == host() => Place::Host,
        Some((devices, direct)) if (0..host()).contains(&number) => {
            let target = Target { devices, number, site: &SITE };
            if target.open() { Place::Device(direct, target) } else { Place::Host }
        }
        _ => Place::Nowhere,
    }
}

/// The same for a routine that has no way to refuse a number.
fn known_place(routine: &str, number: c_int) -> Option<(&'static Direct, Target<'static>)> {
    match place(number) {
        Place::Host => None,
        Place::Device(direct, target) => Some((direct, target)),
        Place::Nowhere => {
            stop(format_args!("{routine}: there is no device {number}; the host is {}", host()))
        }
    }
}

extern "C" fn allocate(bytes: usize, device: c_int) -> usize {
    const ANY_STREAM: u32 = 1;
    match known_place("omp_target_alloc", device) {
        _ if bytes == 0 => 0,
        // SAFETY: it has no precondition.
        None => unsafe { libc::malloc(bytes) as usize },
        // With unified shared memory, the host too can reach what the program allocates on a device.
        Some((_, target)) if registry::shares_memory() => {
            let driver = &target.devices.driver;
            // SAFETY: the thread has a context, and the driver writes one address.
            let allocate =
                || driver.make(|it| unsafe { (driver.allocate_managed)(it, bytes, ANY_STREAM) });
            driver.enter(target.gpu()).and_then(|()| allocate()).unwrap_or(0)
        }
        Some((direct, target)) => {
            direct.allocate(target, bytes).inspect(|&it| direct.lend(target, it)).unwrap_or(0)
        }
    }
}

unsafe extern "C" fn free(address: usize, device: c_int) {
    match known_place("omp_target_free", device) {
        _ if address == 0 => {}
        // SAFETY: the program says that it came from `allocate`.
        None => unsafe { libc::free(address as *mut c_void) },
        Some((direct, target)) => {
            if !direct.device(target).release(target, address) {
                direct.drain(target);
                // SAFETY: the program says that it is the driver's.
                unsafe { target.devices.driver.free(address) };
            }
        }
    }
}

extern "C" fn mapped(address: usize, device: c_int) -> usize {
    match place(device) {
        Place::Host => address,
        Place::Device(direct, target) => {
            target.mapped(address).inspect(|&it| direct.lend(target, it)).unwrap_or(0)
        }
        Place::Nowhere => 0,
    }
}

extern "C" fn is_present(address: usize, device: c_int) -> c_int {
    match place(device) {
        Place::Host => (address != 0).into(),
        Place::Device(_, target) => target.mapped(address).is_some().into(),
        Place::Nowhere => 0,
    }
}

extern "C" fn associate(
    host: usize,
    to: usize,
    bytes: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    let span = host..host.saturating_add(bytes);
    match place(device) {
        Place::Device(direct, target) if host != 0 && to != 0 && !span.is_empty() => {
            direct.expose(target, to);
            if direct.associate(target, span, to.wrapping_add(offset)) { SUCCESS } else { FAILURE }
        }
        _ => FAILURE,
    }
}

extern "C" fn disassociate(host: usize, device: c_int) -> c_int {
    let Place::Device(direct, target) = place(device) else { return FAILURE };
    let table = &mut direct.lock(target).table;
    let found = table.at(host).filter(|it| it.span.start == host && it.home == Home::Associated);
    found.map(|it| it.span.end).and_then(|end| table.remove(end)).map_or(FAILURE, |_| SUCCESS)
}

unsafe extern "C" fn fill(address: usize, value: c_int, bytes: usize, device: c_int) -> usize {
    match known_place("omp_target_memset", device) {
        _ if address == 0 || bytes == 0 => {}
        // SAFETY: the program vouches for the bytes.
        None => unsafe { std::ptr::write_bytes(address as *mut u8, value as u8, bytes) },
        Some((direct, target)) => {
            // SAFETY: the driver checks the address.
            let fill = |driver: &Driver, stream| unsafe {
                (driver.fill_bytes)(address, value as u8, bytes, stream)
            };
            direct.device(target).streams.queue(target, fill);
            direct.drain(target);
        }
    }
    address
}

/// Copies runs of bytes, each of which is given by its destination, its source and its length.
unsafe fn transfer(
    runs: impl Iterator<Item = (usize, usize, usize)>,
    to: Place,
    from: Place,
) -> c_int {
    let run = |device, host, bytes| Run { owner: 0, device, host, bytes };
    match (to, from) {
        (Place::Nowhere, _) | (_, Place::Nowhere) => return FAILURE,
        (Place::Host, Place::Host) => runs.for_each(|(to, from, bytes)| {
            // SAFETY: the program vouches for the bytes.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) }
        }),
        (Place::Device(direct, target), Place::Host) => {
            let mut runs = Vec::from_iter(runs.map(|(to, from, bytes)| run(to, from, bytes)));
            let streams = &mut direct.device(target).streams;
            runs.iter().for_each(|run| _ = streams.await_arrival(target, &run.on_host()));
            streams.send(target, &mut runs);
        }
        (Place::Host, Place::Device(direct, target)) => {
            let mut runs = runs.map(|(to, from, bytes)| run(from, to, bytes)).collect();
            direct.device(target).streams.fetch(target, &mut runs, true);
        }
        (Place::Device(direct, target), Place::Device(_, source)) => {
            (source.number != target.number).then(|| direct.drain(source));
            let stream = &mut direct.device(target).streams;
            for (to, from, bytes) in runs {
                // SAFETY: the driver checks the addresses.
                stream.queue(target, |driver, stream| unsafe {
                    (driver.copy)(to, from, bytes, stream)
                });
            }
        }
    }
    if let (Place::Device(direct, target), _) | (_, Place::Device(direct, target)) = (to, from)
        && lanes::chosen(target.number) == lanes::FIRST
    {
        direct.drain(target);
    }
    SUCCESS
}

unsafe extern "C" fn copy(
    to: usize,
    from: usize,
    bytes: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    if bytes == 0 || to == 0 || from == 0 {
        return if bytes == 0 { SUCCESS } else { FAILURE };
    }
    let run = (to.wrapping_add(to_offset), from.wrapping_add(from_offset), bytes);
    // SAFETY: the program vouches for the bytes.
    unsafe { transfer([run].into_iter(), place(to_device), place(from_device)) }
}

unsafe extern "C" fn copy_box(
    to: usize,
    from: usize,
    element: usize,
    rank: c_int,
    volume: *const usize,
    to_corner: *const usize,
    from_corner: *const usize,
    to_shape: *const usize,
    from_shape: *const usize,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    // This asks how many dimensions there may be.
    if to == 0 && from == 0 {
        return c_int::MAX;
    }
    let lists = [volume, to_corner, from_corner, to_shape, from_shape];
    if to == 0 || from == 0 || element == 0 || rank < 1 || lists.iter().any(|it| it.is_null()) {
        return FAILURE;
    }
    // SAFETY: the program gives a number for each dimension.
    let [volume, to_corner, from_corner, to_shape, from_shape] =
        lists.map(|list| unsafe { std::slice::from_raw_parts(list, rank as usize) });
    let section = |mut start: usize, corner: &[usize], shape: &[usize]| {
        let (mut stride, mut dimensions) = (element, Vec::new());
        for axis in (0..volume.len()).rev() {
            start += corner[axis] * stride;
            dimensions.push((volume[axis] as i64, stride as i64));
            stride *= shape[axis];
        }
        let mut storage = Storage::new(start, element);
        dimensions.into_iter().for_each(|(count, stride)| storage.repeat(count, stride));
        storage
    };
    let (to, from) = (section(to, to_corner, to_shape), section(from, from_corner, from_shape));
    // Whole rows make longer runs, so the longer of the two are cut to the length of the others.
    let length = |it: &Storage| it.bytes() / it.run_count();
    let bytes = length(&to).min(length(&from));
    let [to, from] =
        [&to, &from].map(|it| it.runs().flat_map(move |run| run.step_by(bytes.max(1))));
    let runs = to.zip(from).map(|(to, from)| (to, from, bytes));
    // SAFETY: the program vouches for the bytes.
    unsafe { transfer(runs, place(to_device), place(from_device)) }
}
