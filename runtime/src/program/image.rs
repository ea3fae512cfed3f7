//! What a program's image file hands to the runtime, as `rex_image.h` declares it.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use rex_cubin::Cubin;
use rex_cubin::choice::{self, Build, Choice};

use crate::engine::cuda::{Driver, Gpu};
use crate::launch::demand::Demand;
use crate::launch::stack::USUAL_FRAME_BYTES;
use crate::report::stop;

#[repr(C)]
pub struct Image {
    pub version: u32,
    flags: u32,
    cubins: List<Bytes>,
    /// Each one's address is a [`Kernel`].
    entries: List<Entry>,
    /// Host functions that call `rex_global` for the variables that they can name.
    pub reporters: List<unsafe extern "C" fn()>,
    /// Device variables that hold an address or a descriptor, and have no host twin.
    references: List<*const c_char>,
}

// SAFETY: an image is constant data, and so is all that it points to, but for atomics.
unsafe impl Sync for Image {}

/// `llvm::offloading::EntryTy`: a kernel, a global or a set of requirements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Entry {
    reserved: u64,
    version: u16,
    kind: u16,
    flags: u32,
    pub address: usize,
    pub name: *const c_char,
    size: u64,
    data: u64,
    auxiliary: usize,
}

impl Entry {
    pub fn global(name: &'static CStr, span: Range<usize>) -> Self {
        let (name, address, size) = (name.as_ptr(), span.start, span.len() as u64);
        Self {
            reserved: 0,
            version: 1,
            kind: 1,
            flags: 0,
            address,
            name,
            size,
            data: 0,
            auxiliary: 0,
        }
    }

    pub fn requires_shared_memory() -> Self {
        Self { flags: 0x10, data: 0x8, ..Self::global(c"", 0..0) }
    }
}

#[repr(C)]
pub struct List<T> {
    first: *const T,
    count: usize,
}

#[repr(C)]
struct Bytes {
    begin: *const u8,
    end: *const u8,
    /// Null, or the text that it was made from.
    ptx: *const c_char,
}

/// A kernel's identity on the host. Registration fills in what its CUBINs say.
#[repr(C)]
pub struct Kernel {
    flags: AtomicU32,
    thread_limit: AtomicU32,
    registers: AtomicU32,
    /// Its stack without private arrays of run-time size, and without recursive calls.
    frame_bytes: AtomicU32,
    /// What one more level of those takes, or 0 if it makes none.
    recursion_bytes: AtomicU32,
    /// Its variables that have a fixed place in shared memory.
    shared_bytes: AtomicU32,
    /// Among all kernels of the process.
    number: AtomicU32,
    general: Option<&'static Kernel>,
    estimate: Option<Estimate>,
}

/// Fills in what a launch needs, from the address of its [`crate::construct::Construct`].
pub type Estimate = unsafe extern "C" fn(*const c_void, *mut Demand);

/// The traits of a kernel, with the runtime's own.
pub mod traits {
    pub use rex_abi::traits::*;

    /// It recurses or has large frames.
    pub const DEEP: u32 = 1 << 30;
    pub const LAUNCHED: u32 = 1 << 29;
}

impl<T> List<T> {
    pub fn as_slice(&self) -> &[T] {
        if self.count == 0 {
            return &[];
        }
        // SAFETY: the image file points each list at a static array of that length.
        unsafe { std::slice::from_raw_parts(self.first, self.count) }
    }
}

impl Image {
    pub fn requires_shared_memory(&self) -> bool {
        self.flags & rex_abi::requirement::UNIFIED_SHARED_MEMORY != 0
    }

    pub fn always_waits(&self) -> bool {
        self.flags & rex_abi::requirement::ALWAYS_WAITS != 0
    }

    pub fn names_devices(&self) -> bool {
        self.flags & rex_abi::requirement::NAMES_DEVICES != 0
    }

    pub fn is_for_libomptarget(&self) -> bool {
        self.flags & rex_abi::requirement::LIBOMPTARGET != 0
    }

    pub fn cubins(&self) -> impl Iterator<Item = &'static [u8]> {
        self.cubins.as_slice().iter().map(|bytes| {
            // SAFETY: the two labels enclose one embedded file.
            unsafe {
                std::slice::from_raw_parts(bytes.begin, bytes.end as usize - bytes.begin as usize)
            }
        })
    }

    /// The PTX that a CUBIN was made from, if it is embedded.
    pub fn ptx(&self, index: usize) -> Option<*const c_char> {
        Some(self.cubins.as_slice().get(index)?.ptx).filter(|text| !text.is_null())
    }

    pub fn parse(&self) -> Vec<Cubin> {
        self.cubins().map(|bytes| Cubin::parse(bytes).unwrap_or_else(|it| stop(it))).collect()
    }

    /// The code that a GPU gets, or why it gets none. `cubins` are this image's.
    pub fn choose(&self, cubins: &[Cubin], driver: &Driver, gpu: &Gpu) -> Result<Choice, String> {
        let build = |(index, cubin)| Build { cubin, has_ptx: self.ptx(index).is_some() };
        let builds = Vec::from_iter(cubins.iter().enumerate().map(build));
        choice::choose(&builds, gpu.architecture, driver.release()).map_err(|it| it.to_string())
    }

    pub fn entries(&self) -> &[Entry] {
        self.entries.as_slice()
    }

    pub fn kernels(&self) -> impl Iterator<Item = (&'static CStr, &'static Kernel)> {
        // SAFETY: an entry holds a string literal and the address of a static kernel.
        self.entries().iter().map(|entry| unsafe {
            (CStr::from_ptr(entry.name), &*(entry.address as *const Kernel))
        })
    }

    pub fn references(&self) -> impl Iterator<Item = &'static CStr> {
        // SAFETY: the names are string literals.
        self.references.as_slice().iter().map(|&name| unsafe { CStr::from_ptr(name) })
    }
}

impl Kernel {
    pub fn has(&self, which: u32) -> bool {
        self.flags.load(Ordering::Relaxed) & which != 0
    }

    /// Says whether it had the trait before.
    fn add(&self, which: u32) -> bool {
        self.has(which) || self.flags.fetch_or(which, Ordering::Relaxed) & which != 0
    }

    pub fn thread_limit(&self) -> u32 {
        self.thread_limit.load(Ordering::Relaxed)
    }

    pub fn number(&self) -> usize {
        self.number.load(Ordering::Relaxed) as usize
    }

    pub fn take_number(&self) {
        static KERNELS: AtomicU32 = AtomicU32::new(0);
        self.number.store(KERNELS.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
    }

    pub fn registers(&self) -> u32 {
        self.registers.load(Ordering::Relaxed)
    }

    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes.load(Ordering::Relaxed) as usize
    }

    pub fn shared_bytes(&self) -> usize {
        self.shared_bytes.load(Ordering::Relaxed) as usize
    }

    pub fn recursion_bytes(&self) -> Option<usize> {
        Some(self.recursion_bytes.load(Ordering::Relaxed) as usize).filter(|&bytes| bytes > 0)
    }

    /// Says whether it has been launched before.
    pub fn note_launch(&self) -> bool {
        self.add(traits::LAUNCHED)
    }

    /// The kernel for any launch, if this one assumes that arrays are compact or apart.
    pub fn general(&self) -> Option<&'static Kernel> {
        self.general
    }

    pub fn estimate(&self) -> Option<Estimate> {
        self.estimate
    }

    /// Makes what is known of it hold for one more of its builds.
    pub fn allow_for(&self, built: &rex_cubin::Kernel) {
        let limit = Some(self.thread_limit()).filter(|&limit| limit > 0).unwrap_or(u32::MAX);
        self.thread_limit.store(limit.min(built.thread_limit()), Ordering::Relaxed);
        self.registers.fetch_max(built.registers, Ordering::Relaxed);
        self.frame_bytes.fetch_max(built.frame_bytes, Ordering::Relaxed);
        self.shared_bytes.fetch_max(built.shared_bytes, Ordering::Relaxed);
        let recursion = built.recursion.map_or(0, |recursion| recursion.most_bytes);
        self.recursion_bytes.fetch_max(recursion, Ordering::Relaxed);
        if recursion > 0 || built.frame_bytes > USUAL_FRAME_BYTES {
            self.add(traits::DEEP);
        }
        if built.allocates {
            self.add(traits::ALLOCATES);
        }
    }
}
