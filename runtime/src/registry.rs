//! Registers images with libomptarget, once, and knows why a program cannot offload.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use rex_cubin::Cubin;

use crate::company::Company;
use crate::cuda::{Driver, Gpu, Limit};
use crate::demand::HEAP_BYTES;
use crate::image::{Image, traits};
use crate::omptarget::{Descriptor, DeviceImage, Entry, Ident, Llvm, llvm, map_type};
use crate::report::{exit_if_stopping, stop, warn};

pub struct Devices {
    pub llvm: &'static Llvm,
    /// By OpenMP device number.
    pub gpus: Vec<Gpu>,
    pub companies: Vec<Company>,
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
    /// The addresses of the descriptors that libomptarget holds.
    registered: Vec<usize>,
    finished: bool,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { pending: Vec::new(), registered: Vec::new(), finished: false });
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
    if let Some(Ok(devices)) = DEVICES.get() {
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

/// Whether a registered image requires `unified_shared_memory`.
pub fn shares_memory() -> bool {
    SHARES_MEMORY.load(Ordering::Relaxed)
}

/// Registers what is pending. The result is the devices, or why there are none.
#[inline(always)]
pub fn start() -> &'static Result<Devices, String> {
    exit_if_stopping();
    SETTLED.load(Ordering::Acquire).then(|| DEVICES.get()).flatten().unwrap_or_else(settle)
}

#[cold]
fn settle() -> &'static Result<Devices, String> {
    let mut registry = lock(&REGISTRY);
    if registry.finished {
        drop(registry);
        stop("a device is used after rex_offload_fini()");
    }
    let images: Vec<_> = registry.pending.drain(..).map(|image| (image, parse(image))).collect();
    let devices = DEVICES.get_or_init(|| find_devices(&images));
    if let Ok(devices) = devices {
        for (image, cubins) in &images {
            registry.registered.extend(register(devices, image, cubins));
        }
        // SAFETY: libomptarget has been initialised.
        let count = unsafe { (devices.llvm.offload.device_count)() };
        if count as usize != devices.gpus.len() {
            let found = devices.gpus.len();
            stop(format_args!("libomptarget accepted {count} of the {found} suitable GPUs"));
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
    let Some(Ok(devices)) = DEVICES.get() else { return };
    crate::scratch::release(devices);
    crate::stages::pool::release(devices);
    for descriptor in registry.registered.drain(..) {
        // SAFETY: it was registered, and is never freed.
        unsafe { (devices.llvm.offload.unregister)(descriptor as *const Descriptor) };
    }
}

fn parse(image: &Image) -> Vec<Cubin> {
    let parse = |bytes| Cubin::parse(bytes).unwrap_or_else(|error| stop(error));
    image.cubins().map(parse).collect()
}

fn find_devices(images: &[(&Image, Vec<Cubin>)]) -> Result<Devices, String> {
    let llvm = llvm().as_ref()?;
    // SAFETY: it has no precondition. The API routines need it even where there is no device.
    unsafe { (llvm.offload.initialize)() };
    if policy() == Policy::Disabled {
        return Err("OMP_TARGET_OFFLOAD is disabled".into());
    }
    if !llvm.runs_host_code {
        return Err("the program uses another OpenMP runtime than LLVM's, such as libgomp; \
                    link with -lomp -lomptarget ahead of it"
            .into());
    }
    let Some((_, cubins)) = images.iter().find(|(_, cubins)| !cubins.is_empty()) else {
        return Err("the program holds no device code".into());
    };
    let driver = Driver::open()?;
    let all = driver.gpus();
    let Some(first) = all.first() else { return Err("the CUDA driver sees no GPU".into()) };
    let gpus: Vec<Gpu> = all.iter().filter(|gpu| suits(cubins, gpu)).cloned().collect();
    if gpus.is_empty() {
        return Err(mismatch(cubins, first));
    }
    if std::env::var_os("REX_WAIT").is_none_or(|setting| setting != "sleep") {
        for gpu in &gpus {
            let failed = |status| format!("the GPU's context did not start (error {status})");
            driver.spin_while_waiting(gpu).map_err(failed)?;
        }
    }
    let companies = gpus.iter().map(|_| Company::default()).collect();
    Ok(Devices { llvm, gpus, companies, driver })
}

fn suits(cubins: &[Cubin], gpu: &Gpu) -> bool {
    cubins.iter().any(|cubin| cubin.runs_on(gpu.architecture))
}

fn mismatch(cubins: &[Cubin], gpu: &Gpu) -> String {
    let built: Vec<_> = cubins.iter().map(|cubin| format!("sm_{}", cubin.architecture)).collect();
    let (built, wanted) = (built.join(", "), gpu.architecture);
    format!(
        "the GPU is sm_{wanted} and the device code is for {built}; build with --arch sm_{wanted}"
    )
}

/// Gives the address of the descriptor, if the image has device code.
fn register(devices: &Devices, image: &Image, cubins: &[Cubin]) -> Option<usize> {
    let first = cubins.first()?;
    if let Some(gpu) = devices.gpus.iter().find(|gpu| !suits(cubins, gpu)) {
        stop(mismatch(cubins, gpu));
    }
    let mut entries = image.entries().to_vec();
    entries.extend(globals(image, first));
    if image.requires_shared_memory() {
        if !devices.gpus.iter().all(|gpu| devices.driver.reaches_host_memory(gpu)) {
            stop(
                "the program requires unified_shared_memory, and the GPU cannot reach host memory",
            );
        }
        entries.push(Entry::requires_shared_memory());
        SHARES_MEMORY.store(true, Ordering::Relaxed);
    }
    measure_kernels(devices, image, cubins);

    // libomptarget keeps these pointers, and tells images apart by the first entry's address.
    entries.reserve(1);
    let entries = entries.leak().as_ptr_range();
    let (entries_begin, entries_end) = (entries.start, entries.end);
    let images = image.cubins().map(<[u8]>::as_ptr_range);
    let images =
        images.map(|it| DeviceImage { begin: it.start, end: it.end, entries_begin, entries_end });
    let images = images.collect::<Vec<_>>().leak();
    let (count, images) = (images.len() as i32, images.as_ptr());
    let descriptor = Box::leak(Box::new(Descriptor { count, images, entries_begin, entries_end }));
    // SAFETY: the descriptor and all that it points to live as long as the process.
    unsafe { (devices.llvm.offload.register)(descriptor) };
    send_values(devices);
    Some(descriptor as *const Descriptor as usize)
}

/// Copies the constants that the host has computed to each device, which loads its module.
fn send_values(devices: &Devices) {
    let place = Ident::new(c";unknown;unknown;0;0;;".as_ptr());
    let copies =
        lock(&TO_SEND).extract_if(.., |name| host_copy(name).is_some()).collect::<Vec<_>>();
    for (address, bytes) in copies.iter().filter_map(|name| host_copy(name)) {
        for device in 0..devices.gpus.len() as i64 {
            let (mut base, bytes, update) =
                (address, bytes as i64, devices.llvm.offload.data_update);
            // SAFETY: each array has the one element, which describes a registered variable.
            unsafe {
                update(
                    &place,
                    device,
                    1,
                    &mut base,
                    &address,
                    &bytes,
                    &map_type::TO,
                    std::ptr::null(),
                    0,
                )
            };
        }
    }
}

/// The entries of `declare target` variables. The device linker drops those that no kernel uses.
fn globals(image: &Image, cubin: &Cubin) -> Vec<Entry> {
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
                entries.push(Entry::global(name, address, size));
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
        entries.push(Entry::global(name, address, size));
    }
    entries
}

/// Notes each kernel's resources, and sizes the heap, which its first use fixes.
fn measure_kernels(devices: &Devices, image: &Image, cubins: &[Cubin]) {
    for (name, kernel) in image.kernels() {
        crate::trace::name_kernel(kernel, name);
        let name = name.to_string_lossy();
        for cubin in cubins {
            let Some(built) = cubin.kernel(&name) else {
                stop(format_args!("the device code has no kernel {name}; build the program again"));
            };
            kernel.allow_for(built);
        }
    }
    if !image.kernels().any(|(_, kernel)| kernel.has(traits::ALLOCATES)) {
        return;
    }
    let (driver, bytes) = (&devices.driver, *HEAP_BYTES);
    for gpu in devices.gpus.iter().filter(|gpu| driver.limit(gpu, Limit::Heap) != Ok(bytes)) {
        if let Err(status) = driver.set(gpu, Limit::Heap, bytes) {
            warn(format_args!("the CUDA driver refused REX_HEAP_SIZE={bytes} (error {status})"));
        }
    }
}

/// The number of bytes that an environment variable gives.
pub fn size_setting(setting: &str) -> Option<usize> {
    let invalid = |_| stop(format_args!("{setting} is not a number of bytes"));
    std::env::var(setting).ok().map(|text| text.parse().unwrap_or_else(invalid))
}
