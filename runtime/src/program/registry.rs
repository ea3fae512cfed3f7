//! Registers images with the engine, once, and knows why a program cannot offload.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use rex_cubin::Cubin;

use super::image::Image;
use crate::engine::cuda::{Driver, Gpu};
use crate::engine::direct::{self, Direct};
use crate::engine::libomptarget::Libomptarget;
use crate::engine::{Engine, Global};
use crate::report::{exit_if_stopping, stop, warn};

pub struct Devices {
    pub engine: Box<dyn Engine>,
    /// By OpenMP device number.
    pub gpus: Vec<Gpu>,
    pub driver: Driver,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Policy {
    Disabled,
    Default,
    Mandatory,
}

struct Registry {
    pending: Vec<&'static Image>,
    finished: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { pending: Vec::new(), finished: false });
static SETTLED: AtomicBool = AtomicBool::new(false);
static DEVICES: OnceLock<Result<Devices, String>> = OnceLock::new();
/// The name, address and size of variables that no registered image has claimed.
static REPORTED: Mutex<Vec<(CString, usize, u64)>> = Mutex::new(Vec::new());
/// Those of them whose device copies start with the host's value.
static TO_SEND: Mutex<Vec<CString>> = Mutex::new(Vec::new());
/// Host stand-ins for the device variables that hold an address or a descriptor.
static STAND_INS: Mutex<BTreeMap<&[u8], (usize, usize)>> = Mutex::new(BTreeMap::new());
/// The host's address and size of each `declare target` variable that the device code has.
static HOST_COPIES: Mutex<BTreeMap<&CStr, (usize, usize)>> = Mutex::new(BTreeMap::new());
static NAMES_DEVICES: AtomicBool = AtomicBool::new(false);
static HAS_OPENACC: AtomicBool = AtomicBool::new(false);
static USES_LIBRARIES: AtomicBool = AtomicBool::new(false);
static SHARES_MEMORY: AtomicBool = AtomicBool::new(false);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn policy() -> Policy {
    match std::env::var("OMP_TARGET_OFFLOAD").unwrap_or_default().trim().to_lowercase().as_str() {
        "disabled" => Policy::Disabled,
        "mandatory" => Policy::Mandatory,
        _ => Policy::Default,
    }
}

pub fn add_image(image: &'static Image) {
    lock(&REGISTRY).pending.push(image);
    SETTLED.store(false, Ordering::Release);
}

pub fn add_global(name: &[u8], address: usize, bytes: usize) {
    lock(&REPORTED).push((CString::new(name).unwrap_or_default(), address, bytes as u64));
}

pub fn send_global(name: &CStr) {
    lock(&TO_SEND).push(name.into());
    if let Some(devices) = started() {
        send_values(devices);
    }
}

/// The address and size of the host's stand-in for a device variable.
pub fn stand_in(name: &[u8]) -> Option<(usize, usize)> {
    lock(&STAND_INS).get(name).copied()
}

/// The address and size of the host's copy of a device variable.
pub fn host_copy(name: &CStr) -> Option<(usize, usize)> {
    lock(&HOST_COPIES).get(name).copied()
}

/// The host's bytes of the `declare target` variable that holds `address`.
pub fn global_around(address: usize) -> Option<std::ops::Range<usize>> {
    let copies = lock(&HOST_COPIES);
    copies.values().map(|&(start, bytes)| start..start + bytes).find(|it| it.contains(&address))
}

/// The same for one that no kernel uses, and so has no device copy.
pub fn unused_global_around(address: usize) -> Option<std::ops::Range<usize>> {
    let reported = lock(&REPORTED);
    let mut spans = reported.iter().map(|&(_, start, bytes)| start..start + bytes as usize);
    spans.find(|it| it.contains(&address))
}

pub fn use_openacc() {
    HAS_OPENACC.store(true, Ordering::Relaxed);
}

pub fn has_openacc() -> bool {
    HAS_OPENACC.load(Ordering::Relaxed)
}

pub fn use_libraries() {
    USES_LIBRARIES.store(true, Ordering::Relaxed);
}

/// Whether the program calls the CUDA runtime or cuBLAS.
pub fn uses_libraries() -> bool {
    USES_LIBRARIES.load(Ordering::Relaxed)
}

/// Whether a registered image requires `unified_shared_memory`.
pub fn shares_memory() -> bool {
    SHARES_MEMORY.load(Ordering::Relaxed)
}

/// Whether a registered image has a construct with a `device` clause.
pub fn names_devices() -> bool {
    NAMES_DEVICES.load(Ordering::Relaxed)
}

/// Registers what is pending. The result is the devices, or why there are none.
#[inline(always)]
pub fn start() -> &'static Result<Devices, String> {
    exit_if_stopping();
    SETTLED.load(Ordering::Acquire).then(|| DEVICES.get()).flatten().unwrap_or_else(settle)
}

/// The devices, if any have been found.
#[inline(always)]
pub fn started() -> Option<&'static Devices> {
    DEVICES.get()?.as_ref().ok()
}

/// One of OpenMP's device routines. Without a device, any engine's would do the same.
pub fn routine(name: &CStr) -> Option<*mut c_void> {
    started().map_or_else(|| direct::routines::find(name), |devices| devices.engine.routine(name))
}

#[cold]
fn settle() -> &'static Result<Devices, String> {
    let mut registry = lock(&REGISTRY);
    if registry.finished {
        drop(registry);
        stop("a device is used after rex_offload_fini()");
    }
    let images: Vec<_> = registry.pending.drain(..).map(|image| (image, image.parse())).collect();
    let devices = DEVICES.get_or_init(|| find_devices(&images));
    if let Ok(devices) = devices {
        for (image, cubins) in &images {
            register(devices, image, cubins);
        }
    }
    SETTLED.store(true, Ordering::Release);
    devices
}

/// Says once why constructs run on the host, or stops the program if they must not.
pub fn explain_fallback(reason: &str) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| match policy() {
        Policy::Disabled => {}
        Policy::Default => warn(format_args!("running on the host, because {reason}")),
        Policy::Mandatory => stop(format_args!("OMP_TARGET_OFFLOAD is mandatory, but {reason}")),
    });
}

pub fn finish() {
    let mut registry = lock(&REGISTRY);
    registry.finished = true;
    SETTLED.store(false, Ordering::Release);
    let Some(devices) = started() else { return };
    crate::launch::scratch::release(devices);
    devices.engine.close(devices);
}

fn find_devices(images: &[(&Image, Vec<Cubin>)]) -> Result<Devices, String> {
    let wants_libomptarget = images.iter().any(|(image, _)| image.is_for_libomptarget());
    let library = wants_libomptarget.then(Libomptarget::load).transpose();
    if policy() == Policy::Disabled {
        return Err("OMP_TARGET_OFFLOAD is disabled".into());
    }
    let library = library?;
    let Some((image, cubins)) = images.iter().find(|(_, cubins)| !cubins.is_empty()) else {
        if has_openacc() {
            // It may hand all its device data to a CUDA library.
            let driver = Driver::open()?;
            let gpus = driver.gpus();
            return Ok(Devices { engine: Box::new(Direct::new(gpus.len())), gpus, driver });
        }
        return Err("the program holds no device code".into());
    };
    let driver = Driver::open()?;
    let mut gpus = driver.gpus();
    check_some_gpu(image, cubins, &driver, &gpus)?;
    let engine: Box<dyn Engine> = match library {
        Some(library) => {
            gpus.retain(|gpu| image.choose(cubins, &driver, gpu).is_ok());
            Box::new(library.with(&driver, &gpus)?)
        }
        None => Box::new(Direct::new(gpus.len())),
    };
    Ok(Devices { engine, gpus, driver })
}

/// If no GPU can run the image, it gives the first one's reason.
fn check_some_gpu(
    image: &Image,
    cubins: &[Cubin],
    driver: &Driver,
    gpus: &[Gpu],
) -> Result<(), String> {
    let choices = gpus.iter().map(|gpu| image.choose(cubins, driver, gpu).map(drop));
    let some = choices.reduce(|first, next| if next.is_ok() { next } else { first });
    some.unwrap_or(Err("the CUDA driver sees no GPU".into()))
}

fn register(devices: &Devices, image: &'static Image, cubins: &[Cubin]) {
    let Some(first) = cubins.first() else { return };
    check_some_gpu(image, cubins, &devices.driver, &devices.gpus).unwrap_or_else(|it| stop(it));
    if image.requires_shared_memory() {
        if !devices.gpus.iter().all(|gpu| devices.driver.reaches_host_memory(gpu)) {
            stop(
                "the program requires unified_shared_memory, and the GPU cannot reach host memory",
            );
        }
        SHARES_MEMORY.store(true, Ordering::Relaxed);
    }
    NAMES_DEVICES.fetch_or(image.names_devices(), Ordering::Relaxed);
    measure_kernels(image, cubins);
    devices.engine.register(devices, image, globals(image, first));
    send_values(devices);
}

/// Gives the devices the constants that the host has computed.
fn send_values(devices: &Devices) {
    let copies =
        lock(&TO_SEND).extract_if(.., |name| host_copy(name).is_some()).collect::<Vec<_>>();
    for (address, bytes) in copies.iter().filter_map(|name| host_copy(name)) {
        devices.engine.send_global(devices, address..address + bytes);
    }
}

/// The `declare target` variables. The device linker drops those that no kernel uses.
fn globals(image: &Image, cubin: &Cubin) -> Vec<Global> {
    let device_size = |name: &CStr| Some(cubin.global(name.to_str().ok()?)?.size);
    for report in image.reporters.as_slice() {
        // SAFETY: these generated functions only call `rex_global`.
        unsafe { report() };
    }
    let mut entries = Vec::new();
    let mut reported = lock(&REPORTED);
    for (name, address, size) in reported.extract_if(.., |(name, ..)| device_size(name).is_some()) {
        match device_size(&name) {
            Some(bytes) if bytes == size => {
                let name = &*Box::leak(name.into_boxed_c_str());
                lock(&HOST_COPIES).insert(name, (address, size as usize));
                entries.push(Global { name, span: address..address + size as usize });
            }
            Some(bytes) if size != 0 => stop(format_args!(
                "{} has {size} bytes on the host and {bytes} on the device; translate it again",
                name.to_string_lossy()
            )),
            _ => {}
        }
    }
    for name in image.references() {
        let Some(size) = device_size(name) else { continue };
        let address = vec![0u64; size.div_ceil(8) as usize].leak().as_mut_ptr() as usize;
        lock(&STAND_INS).insert(name.to_bytes(), (address, size as usize));
        entries.push(Global { name, span: address..address + size as usize });
    }
    entries
}

fn measure_kernels(image: &Image, cubins: &[Cubin]) {
    for (name, kernel) in image.kernels() {
        kernel.take_number();
        crate::trace::name_kernel(kernel, name);
        let name = name.to_string_lossy();
        for cubin in cubins {
            let Some(built) = cubin.kernel(&name) else {
                stop(format_args!("the device code has no kernel {name}; build the program again"));
            };
            kernel.allow_for(built);
        }
    }
}

/// Whether an environment variable switches something on.
pub fn is_on(setting: &str) -> bool {
    std::env::var_os(setting).is_some_and(|it| !it.is_empty() && it != "0")
}

/// The number of bytes that an environment variable gives.
pub fn size_setting(setting: &str) -> Option<usize> {
    let invalid = |_| stop(format_args!("{setting} is not a number of bytes"));
    std::env::var(setting).ok().map(|text| text.parse().unwrap_or_else(invalid))
}
