//! The interfaces of libomptarget 22 and libomp.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use crate::library::{Library, functions};

/// The bits of a map entry's type.
pub mod map_type {
    pub const TO: i64 = 0x1;
    pub const FROM: i64 = 0x2;
    pub const ALWAYS: i64 = 0x4;
    pub const DELETE: i64 = 0x8;
    pub const PARAMETER: i64 = 0x20;
    pub const RETURN_ADDRESS: i64 = 0x40;
    pub const PRIVATE: i64 = 0x80;
    pub const LITERAL: i64 = 0x100;
    pub const IMPLICIT: i64 = 0x200;
    pub const CLOSE: i64 = 0x400;
    pub const PRESENT: i64 = 0x1000;
    pub const ATTACH: i64 = 0x4000;

    /// Marks an entry that lies in the allocation of entry `parent`, and leaves its reference
    /// count alone. The index itself only decides alignment, so a large one may saturate.
    pub fn member_of(parent: usize) -> i64 {
        (parent.min(0x7ffe) as i64 + 1) << 48
    }
}

/// `ident_t`: a source location.
#[repr(C)]
pub struct Ident {
    reserved: [i32; 4],
    /// `;file;procedure;line;column;;`
    source: *const c_char,
}

impl Ident {
    pub fn new(source: *const c_char) -> Self {
        const KMPC: i32 = 2;
        Self { reserved: [0, KMPC, 0, 0], source }
    }
}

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
    pub fn global(name: &'static CStr, address: usize, size: u64) -> Self {
        let name = name.as_ptr();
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
        Self { flags: 0x10, data: 0x8, ..Self::global(c"", 0, 0) }
    }
}

#[repr(C)]
pub struct DeviceImage {
    pub begin: *const u8,
    pub end: *const u8,
    pub entries_begin: *const Entry,
    pub entries_end: *const Entry,
}

#[repr(C)]
pub struct Descriptor {
    pub count: i32,
    pub images: *const DeviceImage,
    pub entries_begin: *const Entry,
    pub entries_end: *const Entry,
}

/// `KernelArgsTy`, version 3.
#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub count: u32,
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const i64,
    pub types: *const i64,
    pub names: *const usize,
    pub mappers: usize,
    pub trip_count: u64,
    pub flags: u64,
    pub teams: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

/// `kmp_task_t`, followed by our one private variable.
#[repr(C)]
pub struct Task {
    header: [usize; 5],
    pub work: usize,
}

/// `kmp_depend_info_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: usize,
    pub length: usize,
    pub flags: u8,
}

pub type DataFunction = unsafe extern "C" fn(
    *const Ident,
    i64,
    i32,
    *mut usize,
    *const usize,
    *const i64,
    *const i64,
    *const usize,
    usize,
);
type TaskEntry = unsafe extern "C" fn(i32, *mut Task) -> i32;

functions!(Offload {
    initialize = c"__tgt_rtl_init": fn();
    register = c"__tgt_register_lib": fn(*const Descriptor);
    unregister = c"__tgt_unregister_lib": fn(*const Descriptor);
    data_begin = c"__tgt_target_data_begin_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    data_end = c"__tgt_target_data_end_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    data_update = c"__tgt_target_data_update_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    kernel = c"__tgt_target_kernel":
        fn(*const Ident, i64, i32, i32, usize, *mut KernelArguments) -> c_int;
    device_count = c"omp_get_num_devices": fn() -> c_int;
    mapped_address = c"omp_get_mapped_ptr": fn(usize, c_int) -> usize;
    allocate = c"omp_target_alloc": fn(usize, c_int) -> usize;
    free = c"omp_target_free": fn(usize, c_int);
    copy = c"omp_target_memcpy": fn(usize, usize, usize, usize, usize, c_int, c_int) -> c_int;
    associate = c"omp_target_associate_ptr": fn(usize, usize, usize, usize, c_int) -> c_int;
});

functions!(Host {
    thread = c"__kmpc_global_thread_num": fn(*const Ident) -> i32;
    new_task = c"__kmpc_omp_target_task_alloc":
        fn(*const Ident, i32, i32, usize, usize, TaskEntry, i64) -> *mut Task;
    start_task = c"__kmpc_omp_task_with_deps":
        fn(*const Ident, i32, *mut Task, i32, *mut Dependence, i32, usize) -> i32;
    wait_for = c"__kmpc_omp_wait_deps": fn(*const Ident, i32, i32, *mut Dependence, i32, usize);
    default_device = c"omp_get_default_device": fn() -> c_int;
    max_teams = c"omp_get_max_teams": fn() -> c_int;
    teams_thread_limit = c"omp_get_teams_thread_limit": fn() -> c_int;
});

// These act on whichever OpenMP runtime runs the program's host constructs.
functions!(Threads {
    set_count = c"omp_set_num_threads": fn(c_int);
    set_active_levels = c"omp_set_max_active_levels": fn(c_int);
    default_device = c"omp_get_default_device": fn() -> c_int;
    set_default_device = c"omp_set_default_device": fn(c_int);
    thread = c"omp_get_thread_num": fn() -> c_int;
    team_size = c"omp_get_num_threads": fn() -> c_int;
    thread_limit = c"omp_get_thread_limit": fn() -> c_int;
    team = c"omp_get_team_num": fn() -> c_int;
    teams = c"omp_get_num_teams": fn() -> c_int;
    wait_for_tasks = c"GOMP_taskwait": fn();
});

pub struct Llvm {
    pub library: Library,
    pub offload: Offload,
    pub host: Host,
    /// The program's own OpenMP calls go to libomp, and not to another runtime.
    pub runs_host_code: bool,
}

/// LLVM's two libraries, or why they cannot be used.
pub fn llvm() -> &'static Result<Llvm, String> {
    static LLVM: OnceLock<Result<Llvm, String>> = OnceLock::new();
    LLVM.get_or_init(|| {
        let open = |name: &CStr| {
            Library::open(name).ok_or_else(|| {
                format!("{} is not loaded; link with -lomp -lomptarget", name.to_string_lossy())
            })
        };
        let missing = |name: &CStr| {
            format!("LLVM's OpenMP libraries have no {}; rex needs LLVM 22", name.to_string_lossy())
        };
        let (host, library) = (open(c"libomp.so.5")?, open(c"libomptarget.so.22.1")?);
        let fork = c"GOMP_parallel";
        Ok(Llvm {
            library,
            offload: Offload::load(library).map_err(missing)?,
            host: Host::load(host).map_err(missing)?,
            runs_host_code: Library::PROGRAM.symbol(fork) == host.symbol(fork),
        })
    })
}

pub fn threads() -> Option<&'static Threads> {
    static THREADS: OnceLock<Option<Threads>> = OnceLock::new();
    THREADS.get_or_init(|| Threads::load(Library::PROGRAM).ok()).as_ref()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structures_have_the_sizes_of_llvm_22() {
        assert_eq!(size_of::<Entry>(), 56);
        assert_eq!(size_of::<KernelArguments>(), 104);
        assert_eq!(size_of::<DeviceImage>(), 32);
        assert_eq!(size_of::<Ident>(), 24);
        assert_eq!(size_of::<Dependence>(), 24);
    }
}
