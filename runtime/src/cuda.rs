//! The few things that the runtime asks of the CUDA driver itself.

use std::ffi::{c_int, c_void};
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use crate::library::{Library, functions};
use crate::registry::lock;

functions!(Driver {
    initialize = c"cuInit": fn(u32) -> c_int;
    device_count = c"cuDeviceGetCount": fn(*mut c_int) -> c_int;
    device = c"cuDeviceGet": fn(*mut c_int, c_int) -> c_int;
    attribute = c"cuDeviceGetAttribute": fn(*mut c_int, c_int, c_int) -> c_int;
    total_memory = c"cuDeviceTotalMem_v2": fn(*mut usize, c_int) -> c_int;
    retain_context = c"cuDevicePrimaryCtxRetain": fn(*mut usize, c_int) -> c_int;
    set_flags = c"cuDevicePrimaryCtxSetFlags_v2": fn(c_int, u32) -> c_int;
    set_context = c"cuCtxSetCurrent": fn(usize) -> c_int;
    get_limit = c"cuCtxGetLimit": fn(*mut usize, c_int) -> c_int;
    set_limit = c"cuCtxSetLimit": fn(c_int, usize) -> c_int;
    address_range = c"cuMemGetAddressRange_v2": fn(*mut usize, *mut usize, usize) -> c_int;
    fill = c"cuMemsetD8Async": fn(usize, u8, usize, usize) -> c_int;
    wait_for_stream = c"cuStreamSynchronize": fn(usize) -> c_int;
});

#[derive(Clone, Debug)]
pub struct Gpu {
    handle: c_int,
    context: OnceLock<Result<usize, c_int>>,
    /// 90 for `sm_90`.
    pub architecture: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    pub memory_bytes: usize,
    /// How many iterations of a reduction make a thread worth starting. Only the simulator says.
    pub iterations_per_thread: Option<NonZero<u64>>,
}

/// `CUlimit`.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Stack = 0,
    Heap = 2,
}

fn iterations_per_thread() -> Option<NonZero<u64>> {
    let symbol = Library::open(c"libcuda.so")?.symbol(c"rex_sim_iterations_per_thread")?;
    // SAFETY: that is the function's type in the simulator.
    NonZero::new(unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> u64>(symbol)() })
}

impl Driver {
    /// Opens the driver under the name that libomptarget uses.
    pub fn open() -> Result<Self, String> {
        let Some(library) = Library::open(c"libcuda.so") else {
            return Err(match Library::open(c"libcuda.so.1") {
                Some(_) => {
                    "the CUDA driver is installed as libcuda.so.1, and libomptarget opens \
                            only libcuda.so; put a link of that name on the library path"
                }
                None => "there is no CUDA driver (libcuda.so is not on the library path)",
            }
            .into());
        };
        let driver = Self::load(library)
            .map_err(|name| format!("the CUDA driver has no {}", name.to_string_lossy()))?;
        crate::observer::meet(library);
        const NO_DEVICE: c_int = 100;
        // SAFETY: the flags must be zero.
        match unsafe { (driver.initialize)(0) } {
            0 => Ok(driver),
            NO_DEVICE => Err("the CUDA driver sees no GPU".into()),
            status => Err(format!("the CUDA driver did not start (error {status})")),
        }
    }

    pub fn gpus(&self) -> Vec<Gpu> {
        let mut count = 0;
        // SAFETY: the driver has started, and writes one integer.
        unsafe { (self.device_count)(&mut count) };
        (0..count).map(|ordinal| self.gpu(ordinal)).collect()
    }

    fn gpu(&self, ordinal: c_int) -> Gpu {
        let (mut handle, mut memory_bytes) = (0, 0);
        // SAFETY: the driver writes one integer for each.
        unsafe {
            (self.device)(&mut handle, ordinal);
            (self.total_memory)(&mut memory_bytes, handle);
        }
        let attribute = |which| self.ask(handle, which);
        const MULTIPROCESSORS: c_int = 16;
        const THREADS_PER_MULTIPROCESSOR: c_int = 39;
        const MAJOR: c_int = 75;
        const MINOR: c_int = 76;
        Gpu {
            handle,
            context: OnceLock::new(),
            architecture: attribute(MAJOR) * 10 + attribute(MINOR),
            multiprocessors: attribute(MULTIPROCESSORS).max(1),
            threads_per_multiprocessor: attribute(THREADS_PER_MULTIPROCESSOR).max(1024),
            memory_bytes,
            iterations_per_thread: iterations_per_thread(),
        }
    }

    fn ask(&self, handle: c_int, attribute: c_int) -> u32 {
        let mut value = 0;
        // SAFETY: the driver writes one integer, or leaves it at zero.
        unsafe { (self.attribute)(&mut value, attribute, handle) };
        value as u32
    }

    /// Ask only if the program needs it: the simulator allows such accesses once it has said yes.
    pub fn reaches_host_memory(&self, gpu: &Gpu) -> bool {
        const PAGEABLE_MEMORY_ACCESS: c_int = 88;
        self.ask(gpu.handle, PAGEABLE_MEMORY_ACCESS) != 0
    }

    fn retain(&self, gpu: &Gpu) -> Result<usize, c_int> {
        *gpu.context.get_or_init(|| {
            let mut context = 0;
            // SAFETY: the driver writes one handle.
            check(unsafe { (self.retain_context)(&mut context, gpu.handle) }).map(|()| context)
        })
    }

    /// Makes the GPU's primary context, which libomptarget uses, this thread's current one.
    pub fn enter(&self, gpu: &Gpu) -> Result<(), c_int> {
        let context = self.retain(gpu)?;
        // SAFETY: the context is never released.
        check(unsafe { (self.set_context)(context) })
    }

    /// Makes host threads spin while they wait for the GPU. libomptarget puts them to sleep, unless
    /// the context is active before it starts, and waking one takes longer than a short kernel.
    pub fn spin_while_waiting(&self, gpu: &Gpu) -> Result<(), c_int> {
        const SCHEDULE_SPIN: u32 = 1;
        // SAFETY: the handle is the driver's own.
        check(unsafe { (self.set_flags)(gpu.handle, SCHEDULE_SPIN) })?;
        self.retain(gpu).map(drop)
    }

    /// Returns when the bytes are zero: libomptarget's streams do not wait for the default one.
    ///
    /// # Safety
    /// They are device memory that nothing is using.
    pub unsafe fn zero(&self, gpu: &Gpu, address: usize, bytes: usize) -> Result<(), c_int> {
        const DEFAULT_STREAM: usize = 0;
        self.enter(gpu)?;
        // SAFETY: the caller's promise, and the thread has a context.
        unsafe {
            check((self.fill)(address, 0, bytes, DEFAULT_STREAM))?;
            check((self.wait_for_stream)(DEFAULT_STREAM))
        }
    }

    /// The allocation that holds a device address, if any does.
    pub fn allocation(&self, gpu: &Gpu, address: usize) -> Option<Range<usize>> {
        self.enter(gpu).ok()?;
        let (mut start, mut bytes) = (0, 0);
        // SAFETY: the thread has a context, and the driver writes an address and a size.
        check(unsafe { (self.address_range)(&mut start, &mut bytes, address) }).ok()?;
        Some(start..start + bytes)
    }

    pub fn limit(&self, gpu: &Gpu, limit: Limit) -> Result<usize, c_int> {
        self.enter(gpu)?;
        let mut bytes = 0;
        // SAFETY: the thread has a context, and the driver writes one size.
        check(unsafe { (self.get_limit)(&mut bytes, limit as c_int) }).map(|()| bytes)
    }

    /// Never lowers it, since another thread may be about to launch a kernel that needs it.
    pub fn raise_stack_limit(&self, gpu: &Gpu, bytes: usize) -> Result<(), c_int> {
        static RAISING: Mutex<()> = Mutex::new(());
        let _alone = lock(&RAISING);
        if self.limit(gpu, Limit::Stack)? >= bytes {
            return Ok(());
        }
        self.set(gpu, Limit::Stack, bytes)
    }

    pub fn set(&self, gpu: &Gpu, limit: Limit, bytes: usize) -> Result<(), c_int> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context.
        check(unsafe { (self.set_limit)(limit as c_int, bytes) })
    }
}

fn check(status: c_int) -> Result<(), c_int> {
    if status == 0 { Ok(()) } else { Err(status) }
}
