//! What any loaded code can do, by the routines that it takes from libraries.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::openmp::threads;
use crate::data::storage::host_bytes;

/// All that make a task with dependences, for GCC's code and for LLVM's.
const MAKERS: [&CStr; 4] = [
    c"GOMP_task",
    c"GOMP_target_ext",
    c"GOMP_taskwait_depend_nowait",
    c"__kmpc_omp_task_with_deps",
];

/// They wait for tasks. The image file stands in front of the first three for its own program or
/// library, which so imports none of those.
const WAITERS: [&CStr; 6] = [
    c"GOMP_taskwait",
    c"GOMP_taskwait_depend",
    c"GOMP_taskgroup_end",
    c"GOMP_taskloop",
    c"GOMP_taskloop_ull",
    c"GOMP_teams_reg",
];

/// For C, gfortran, and gfortran with 8-byte integers.
const SETTERS: [&CStr; 3] =
    [c"omp_set_default_device", c"omp_set_default_device_", c"omp_set_default_device_8_"];

static HAS_TASKS: AtomicBool = AtomicBool::new(false);
static WAITS_UNSEEN: AtomicBool = AtomicBool::new(false);
static SETS_DEVICE: AtomicBool = AtomicBool::new(false);
/// How many objects had ever been loaded at the last search.
static SEARCHED: AtomicU64 = AtomicU64::new(0);

pub fn program_has_tasks() -> bool {
    search_new_objects();
    HAS_TASKS.load(Ordering::Acquire)
}

/// Whether code may wait for a task, or follow one, by a call that the runtime does not see.
pub fn program_waits_unseen() -> bool {
    program_has_tasks() || WAITS_UNSEEN.load(Ordering::Acquire)
}

pub fn program_sets_device() -> bool {
    search_new_objects();
    SETS_DEVICE.load(Ordering::Acquire)
}

fn search_new_objects() {
    // Looking a symbol up takes a lock that must not be taken inside the search.
    threads();
    let mut loads = 0u64;
    // SAFETY: the callback takes that variable's address.
    unsafe { libc::dl_iterate_phdr(Some(search), (&raw mut loads).cast()) };
    SEARCHED.store(loads, Ordering::Release);
}

unsafe extern "C" fn search(
    object: *mut libc::dl_phdr_info,
    _: usize,
    loads: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a loaded object, and `loads` is as above.
    let (object, loads) = unsafe { (&*object, &mut *loads.cast::<u64>()) };
    *loads = object.dlpi_adds;
    if *loads == SEARCHED.load(Ordering::Acquire) {
        return 1;
    }
    for (routines, found) in
        [(&MAKERS[..], &HAS_TASKS), (&WAITERS, &WAITS_UNSEEN), (&SETTERS, &SETS_DEVICE)]
    {
        // SAFETY: the same.
        found.fetch_or(unsafe { imports(object, routines) }, Ordering::AcqRel);
    }
    0
}

/// # Safety
/// It is loaded.
unsafe fn imports(object: &libc::dl_phdr_info, routines: &[&CStr]) -> bool {
    const STRINGS: usize = 5;
    const STRING_BYTES: usize = 10;
    let base = object.dlpi_addr as usize;
    // SAFETY: the caller's promise.
    let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let span = |header: &libc::Elf64_Phdr| {
        let start = base + header.p_vaddr as usize;
        start..start + header.p_memsz as usize
    };
    let holds = |at| headers.iter().any(|it| it.p_type == libc::PT_LOAD && span(it).contains(&at));
    let Some(dynamic) = headers.iter().find(|it| it.p_type == libc::PT_DYNAMIC).map(span) else {
        return false;
    };
    // SAFETY: that segment is a list of tags with values.
    let tags = unsafe {
        std::slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / 16)
    };
    let value = |tag| tags.iter().find(|it| it[0] == tag).map(|it| it[1]);
    let (Some(start), Some(bytes)) = (value(STRINGS), value(STRING_BYTES)) else { return false };
    // The loader relocates the address only where the segment can be written.
    let start = if holds(start) { start } else { base + start };
    // SAFETY: it is the table of the names of the object's dynamic symbols.
    let names = unsafe { host_bytes(start..start + bytes) }.split(|&byte| byte == 0);
    let is_one = |name: &[u8]| routines.iter().any(|routine| routine.to_bytes() == name);
    names.into_iter().any(is_one) && !threads().is_some_and(|it| holds(it.team_size as usize))
}
