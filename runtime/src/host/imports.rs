//! Whether any loaded code can create host tasks, by the routines that it takes from libraries.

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

static FOUND: AtomicBool = AtomicBool::new(false);
/// How many objects had ever been loaded at the last search.
static SEARCHED: AtomicU64 = AtomicU64::new(0);

pub fn program_has_tasks() -> bool {
    // Looking a symbol up takes a lock that must not be taken inside the search.
    threads();
    let mut loads = 0u64;
    // SAFETY: the callback takes that variable's address.
    unsafe { libc::dl_iterate_phdr(Some(search), (&raw mut loads).cast()) };
    SEARCHED.store(loads, Ordering::Release);
    FOUND.load(Ordering::Acquire)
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
    // SAFETY: the same.
    if unsafe { imports_maker(object) } {
        FOUND.store(true, Ordering::Release);
    }
    0
}

/// # Safety
/// It is loaded.
unsafe fn imports_maker(object: &libc::dl_phdr_info) -> bool {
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
    let is_maker = |name: &[u8]| MAKERS.iter().any(|maker| maker.to_bytes() == name);
    names.into_iter().any(is_maker) && !threads().is_some_and(|it| holds(it.team_size as usize))
}
