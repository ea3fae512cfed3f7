//! The CUDA driver, and its GPUs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt::{self, Display};
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use rex_cubin::Release;

use crate::library::{Library, functions};
use crate::program::registry::lock;

functions!(Driver {
    initialize = c"cuInit": fn(u32) -> c_int;
    version = c"cuDriverGetVersion": fn(*mut u32) -> c_int;
    error_name = c"cuGetErrorName": fn(c_int, *mut *const c_char) -> c_int;
    device_count = c"cuDeviceGetCount": fn(*mut c_int) -> c_int;
    device = c"cuDeviceGet": fn(*mut c_int, c_int) -> c_int;
    attribute = c"cuDeviceGetAttribute": fn(*mut c_int, c_int, c_int) -> c_int;
    total_memory = c"cuDeviceTotalMem_v2": fn(*mut usize, c_int) -> c_int;
    free_memory = c"cuMemGetInfo_v2": fn(*mut usize, *mut usize) -> c_int;
    name = c"cuDeviceGetName": fn(*mut u8, c_int, c_int) -> c_int;
    retain_context = c"cuDevicePrimaryCtxRetain": fn(*mut usize, c_int) -> c_int;
    set_flags = c"cuDevicePrimaryCtxSetFlags_v2": fn(c_int, u32) -> c_int;
    set_context = c"cuCtxSetCurrent": fn(usize) -> c_int;
    get_limit = c"cuCtxGetLimit": fn(*mut usize, c_int) -> c_int;
    set_limit = c"cuCtxSetLimit": fn(c_int, usize) -> c_int;

    load_module = c"cuModuleLoadData": fn(*mut usize, *const u8) -> c_int;
    unload_module = c"cuModuleUnload": fn(usize) -> c_int;
    function = c"cuModuleGetFunction": fn(*mut usize, usize, *const c_char) -> c_int;
    function_attribute = c"cuFuncGetAttribute": fn(*mut u32, c_int, usize) -> c_int;
    global = c"cuModuleGetGlobal_v2": fn(*mut usize, *mut usize, usize, *const c_char) -> c_int;
    launch = c"cuLaunchKernel":
        fn(usize, u32, u32, u32, u32, u32, u32, u32, usize, *const *const u64, usize) -> c_int;

    allocate_device = c"cuMemAlloc_v2": fn(*mut usize, usize) -> c_int;
    allocate_managed = c"cuMemAllocManaged": fn(*mut usize, usize, u32) -> c_int;
    allocate_pinned = c"cuMemHostAlloc": fn(*mut usize, usize, u32) -> c_int;
    free_device = c"cuMemFree_v2": fn(usize) -> c_int;
    free_pinned = c"cuMemFreeHost": fn(usize) -> c_int;
    address_range = c"cuMemGetAddressRange_v2": fn(*mut usize, *mut usize, usize) -> c_int;
    describe_pointer = c"cuPointerGetAttributes": fn(u32, *const c_int, *const *mut u32, usize) -> c_int;

    create_stream = c"cuStreamCreate": fn(*mut usize, u32) -> c_int;
    wait_for_stream = c"cuStreamSynchronize": fn(usize) -> c_int;
    query_stream = c"cuStreamQuery": fn(usize) -> c_int;
    follow_event = c"cuStreamWaitEvent": fn(usize, usize, u32) -> c_int;
    wait_for_context = c"cuCtxSynchronize": fn() -> c_int;
    create_event = c"cuEventCreate": fn(*mut usize, u32) -> c_int;
    record_event = c"cuEventRecord": fn(usize, usize) -> c_int;
    wait_for_event = c"cuEventSynchronize": fn(usize) -> c_int;
    destroy_event = c"cuEventDestroy_v2": fn(usize) -> c_int;
    fill_bytes = c"cuMemsetD8Async": fn(usize, u8, usize, usize) -> c_int;
    copy = c"cuMemcpyAsync": fn(usize, usize, usize, usize) -> c_int;
    copy_to_device = c"cuMemcpyHtoDAsync_v2": fn(usize, usize, usize, usize) -> c_int;
    copy_to_host = c"cuMemcpyDtoHAsync_v2": fn(usize, usize, usize, usize) -> c_int;
    copy_cuboid = c"cuMemcpy3DAsync_v2": fn(*const Cuboid, usize) -> c_int;
});

pub const DEFAULT_STREAM: usize = 0;

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Cuboid {
    pub from: Volume,
    pub to: Volume,
    /// The bytes of a row, the rows of a plane, and the planes.
    pub extent: [usize; 3],
}

/// One end of such a copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Volume {
    corner_and_detail: [usize; 4],
    kind: u32,
    host: usize,
    device: usize,
    array_and_reserved: [usize; 2],
    pitch: usize,
    height: usize,
}

const ON_HOST: u32 = 1;
const ON_DEVICE: u32 = 2;

impl Volume {
    /// Its rows are `pitch` bytes apart, and its planes `height` rows.
    pub fn new(is_on_host: bool, address: usize, pitch: usize, height: usize) -> Self {
        let (kind, host, device) =
            if is_on_host { (ON_HOST, address, 0) } else { (ON_DEVICE, 0, address) };
        let (corner_and_detail, array_and_reserved) = Default::default();
        Self { corner_and_detail, kind, host, device, array_and_reserved, pitch, height }
    }
}

#[derive(Clone, Debug)]
pub struct Gpu {
    pub handle: c_int,
    context: OnceLock<Result<usize, Error>>,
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

/// Who can reach an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Device,
    /// Pinned or managed memory.
    Shared,
    /// The driver does not know it.
    Other,
}

/// A `CUresult` that is not success.
#[derive(Clone, Copy, Debug)]
pub struct Error {
    status: c_int,
    name: &'static CStr,
}

impl Error {
    pub fn is_out_of_memory(self) -> bool {
        self.status == 2
    }

    /// The thread's current context may be another than the call needs.
    fn is_of_context(self) -> bool {
        const INVALID_CONTEXT: c_int = 201;
        const INVALID_HANDLE: c_int = 400;
        matches!(self.status, INVALID_CONTEXT | INVALID_HANDLE)
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "error {}, {}", self.status, self.name.to_string_lossy())
    }
}

thread_local! {
    /// The context that the runtime made current last.
    static ENTERED: Cell<usize> = const { Cell::new(0) };
}

fn library() -> Option<Library> {
    // The simulator has only the first name, and a driver without its development files the second.
    Library::open(c"libcuda.so").or_else(|| Library::open(c"libcuda.so.1"))
}

fn iterations_per_thread() -> Option<NonZero<u64>> {
    let symbol = library()?.symbol(c"rex_sim_iterations_per_thread")?;
    // SAFETY: that is the function's type in the simulator.
    NonZero::new(unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> u64>(symbol)() })
}

impl Driver {
    pub fn open() -> Result<Self, String> {
        let library =
            library().ok_or("there is no CUDA driver (libcuda.so.1 is not on the library path)")?;
        let driver = Self::load(library).map_err(|name| {
            format!("the CUDA driver is too old: it has no {}", name.to_string_lossy())
        })?;
        crate::observer::meet(library);
        const STUB: c_int = 34;
        const NO_DEVICE: c_int = 100;
        // SAFETY: the flags must be zero.
        match unsafe { (driver.initialize)(0) } {
            0 => Ok(driver),
            NO_DEVICE => Err("the CUDA driver sees no GPU".into()),
            STUB => Err("the CUDA driver on the library path is the toolkit's stub".into()),
            status => Err(format!("the CUDA driver did not start ({})", driver.error(status))),
        }
    }

    /// The latest release of CUDA that it supports.
    pub fn release(&self) -> Option<Release> {
        let mut number = 0;
        // SAFETY: the driver writes one integer.
        (unsafe { (self.version)(&mut number) } == 0).then(|| Release::of_driver(number))
    }

    #[inline(always)]
    pub fn check(&self, status: c_int) -> Result<(), Error> {
        if status == 0 { Ok(()) } else { Err(self.error(status)) }
    }

    #[cold]
    fn error(&self, status: c_int) -> Error {
        let mut name = std::ptr::null();
        // SAFETY: the driver gives a constant string, or null.
        let name = unsafe {
            (self.error_name)(status, &mut name);
            if name.is_null() { c"which has no name" } else { CStr::from_ptr(name) }
        };
        Error { status, name }
    }

    /// The handle or address that a call gives.
    pub fn make(&self, call: impl FnOnce(*mut usize) -> c_int) -> Result<usize, Error> {
        let mut made = 0;
        self.check(call(&mut made)).map(|()| made)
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

    #[inline(always)]
    pub fn context(&self, gpu: &Gpu) -> Result<usize, Error> {
        // SAFETY: the driver writes one handle.
        let retain = || self.make(|context| unsafe { (self.retain_context)(context, gpu.handle) });
        *gpu.context.get_or_init(retain)
    }

    /// Starts the GPU's primary context, which the CUDA runtime and libomptarget use too. Host threads
    /// then spin while they wait, since waking one takes longer than a short kernel.
    pub fn start(&self, gpu: &Gpu) -> Result<(), String> {
        const SPIN: u32 = 1;
        const SLEEP: u32 = 4;
        let sleeps = std::env::var_os("REX_WAIT").is_some_and(|setting| setting == "sleep");
        // SAFETY: the handle is the driver's own.
        self.check(unsafe { (self.set_flags)(gpu.handle, if sleeps { SLEEP } else { SPIN }) })
            .and_then(|()| self.context(gpu).map(drop))
            .map_err(|error| format!("the context of GPU {} did not start ({error})", gpu.handle))
    }

    /// Makes that context this thread's current one.
    pub fn enter(&self, gpu: &Gpu) -> Result<(), Error> {
        let context = self.context(gpu)?;
        ENTERED.set(context);
        // SAFETY: the context is never released.
        self.check(unsafe { (self.set_context)(context) })
    }

    /// Makes a call on one of the GPU's streams. The context is set only when it is known to be
    /// another, or the call is refused because the program's own CUDA code has changed it.
    #[inline(always)]
    pub fn on_stream(&self, gpu: &Gpu, call: impl Fn() -> c_int) -> Result<(), Error> {
        if ENTERED.get() != self.context(gpu)? {
            self.enter(gpu)?;
        }
        self.in_context(gpu, call)
    }

    #[inline(always)]
    fn in_context(&self, gpu: &Gpu, call: impl Fn() -> c_int) -> Result<(), Error> {
        match self.check(call()) {
            Err(error) if error.is_of_context() => {
                self.enter(gpu).and_then(|()| self.check(call()))
            }
            outcome => outcome,
        }
    }

    pub fn allocate(&self, gpu: &Gpu, bytes: usize) -> Result<usize, Error> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context, and the driver writes one address.
        self.make(|address| unsafe { (self.allocate_device)(address, bytes) })
    }

    /// # Safety
    /// It is an allocation that nothing needs.
    pub unsafe fn free(&self, address: usize) {
        // SAFETY: the caller's promise. It fails only after an error that a wait reports.
        unsafe { (self.free_device)(address) };
    }

    /// # Safety
    /// They are device memory that may be overwritten.
    pub unsafe fn fill(
        &self,
        at: usize,
        value: u8,
        bytes: usize,
        stream: usize,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        self.check(unsafe { (self.fill_bytes)(at, value, bytes, stream) })
    }

    /// It leaves the thread's context as it is unless the driver insists, since the program's own CUDA
    /// calls may come next.
    pub fn wait(&self, gpu: &Gpu, stream: usize) -> Result<(), Error> {
        // SAFETY: the driver checks the handle.
        self.in_context(gpu, || unsafe { (self.wait_for_stream)(stream) })
    }

    /// Whether the stream is empty.
    pub fn query(&self, gpu: &Gpu, stream: usize) -> Result<bool, Error> {
        const NOT_READY: c_int = 600;
        // SAFETY: the driver checks the handle.
        match self.in_context(gpu, || unsafe { (self.query_stream)(stream) }) {
            Err(Error { status: NOT_READY, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// A new event of the thread's context.
    pub fn event(&self) -> Result<usize, Error> {
        const WITHOUT_TIMING: u32 = 2;
        // SAFETY: the driver writes one handle.
        self.make(|it| unsafe { (self.create_event)(it, WITHOUT_TIMING) })
    }

    pub fn free_bytes(&self, gpu: &Gpu) -> Result<usize, Error> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context, and the driver writes two sizes.
        self.make(|free| unsafe { (self.free_memory)(free, &mut 0) })
    }

    pub fn model(&self, gpu: &Gpu) -> String {
        let mut name = [0; 256];
        // SAFETY: the driver writes no more than that.
        unsafe { (self.name)(name.as_mut_ptr(), name.len() as c_int, gpu.handle) };
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Waits for all of its streams.
    pub fn wait_for_device(&self, gpu: &Gpu) -> Result<(), Error> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context.
        self.check(unsafe { (self.wait_for_context)() })
    }

    /// The allocation that holds a device address, if any does.
    pub fn allocation(&self, gpu: &Gpu, address: usize) -> Option<Range<usize>> {
        self.enter(gpu).ok()?;
        let mut bytes = 0;
        // SAFETY: the thread has a context, and the driver writes an address and a size.
        let start = self.make(|start| unsafe { (self.address_range)(start, &mut bytes, address) });
        start.ok().map(|start| start..start + bytes)
    }

    pub fn memory(&self, address: usize) -> Memory {
        const KIND_AND_IS_MANAGED: [c_int; 2] = [2, 8];
        let (mut kind, mut is_managed) = (0, 0);
        let answers = [&raw mut kind, &raw mut is_managed];
        // SAFETY: each answer has 4 bytes. An address that the driver does not know gives zeros.
        unsafe {
            (self.describe_pointer)(2, KIND_AND_IS_MANAGED.as_ptr(), answers.as_ptr(), address)
        };
        match (kind, is_managed) {
            (ON_DEVICE, 0) => Memory::Device,
            (ON_DEVICE | ON_HOST, _) => Memory::Shared,
            _ => Memory::Other,
        }
    }

    pub fn limit(&self, gpu: &Gpu, limit: Limit) -> Result<usize, Error> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context, and the driver writes one size.
        self.make(|bytes| unsafe { (self.get_limit)(bytes, limit as c_int) })
    }

    /// Never lowers it, since another thread may be about to launch a kernel that needs it.
    pub fn raise_stack_limit(&self, gpu: &Gpu, bytes: usize) -> Result<(), Error> {
        static RAISING: Mutex<()> = Mutex::new(());
        let _alone = lock(&RAISING);
        if self.limit(gpu, Limit::Stack)? >= bytes {
            return Ok(());
        }
        self.set(gpu, Limit::Stack, bytes)
    }

    pub fn set(&self, gpu: &Gpu, limit: Limit, bytes: usize) -> Result<(), Error> {
        self.enter(gpu)?;
        // SAFETY: the thread has a context.
        self.check(unsafe { (self.set_limit)(limit as c_int, bytes) })
    }
}

#[test]
fn a_copy_of_a_box_has_the_drivers_layout() {
    assert_eq!((size_of::<Cuboid>(), std::mem::offset_of!(Volume, pitch)), (200, 72));
}
