//! Tasks of the host's OpenMP library, which is LLVM's libomp or GNU's libgomp.

use std::ffi::{c_char, c_int};
use std::sync::LazyLock;

pub use super::imports::program_has_tasks;
use super::imports::program_waits_unseen;
use super::openmp::{is_in_parallel_region, threads};
use crate::library::{Library, functions};

/// `kmp_depend_info_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: usize,
    pub length: usize,
    pub kind: u8,
}

impl Dependence {
    pub const IN: u8 = 0x1;
    pub const INOUT: u8 = 0x3;
    pub const MUTEXINOUTSET: u8 = 0x4;
    pub const INOUTSET: u8 = 0x8;
    pub const ALL_MEMORY: u8 = 0x80;

    pub fn new(kind: u8, address: usize) -> Self {
        Self { address, length: 0, kind }
    }

    pub fn is_on_all_memory(&self) -> bool {
        self.kind == Self::ALL_MEMORY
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

/// `kmp_task_t`, followed by our one private variable.
#[repr(C)]
pub struct Task {
    header: [usize; 5],
    work: usize,
}

type Work = Box<dyn FnOnce()>;

functions!(Llvm {
    thread = c"__kmpc_global_thread_num": fn(*const Ident) -> i32;
    new_task = c"__kmpc_omp_target_task_alloc":
        fn(*const Ident, i32, i32, usize, usize, unsafe extern "C" fn(i32, *mut Task) -> i32, i64) -> *mut Task;
    start_task = c"__kmpc_omp_task_with_deps":
        fn(*const Ident, i32, *mut Task, i32, *const Dependence, i32, usize) -> i32;
    wait_for = c"__kmpc_omp_wait_deps": fn(*const Ident, i32, i32, *const Dependence, i32, usize);
});

functions!(Gnu {
    target = c"GOMP_target_ext": fn(
        c_int, unsafe extern "C" fn(*const usize), usize, *const usize, *const usize, *const u16, u32,
        *const usize, *const usize
    );
    wait_for = c"GOMP_taskwait_depend": fn(*const usize);
});

enum Tasks {
    Llvm(Llvm),
    Gnu(Gnu),
    /// It can only wait for all of its tasks.
    Other,
}

static TASKS: LazyLock<Tasks> = LazyLock::new(|| {
    // Both may be loaded, and libomp has most of libgomp's names too.
    let library = Library::PROGRAM.symbol(c"GOMP_parallel").and_then(Library::holding);
    let llvm = || Llvm::load(library?).ok().map(Tasks::Llvm);
    let gnu = || Gnu::load(library?).ok().map(Tasks::Gnu);
    llvm().or_else(gnu).unwrap_or(Tasks::Other)
});

pub fn are_llvms() -> bool {
    matches!(*TASKS, Tasks::Llvm(_))
}

/// What can stand for a deferred construct, so that the program's waits for tasks include it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deferral {
    Task,
    /// A note of the runtime's, which the image file's stand-ins for those waits look at.
    Note,
    Nothing,
}

pub fn deferral(dependences: &[Dependence]) -> Deferral {
    match *TASKS {
        Tasks::Llvm(_) => Deferral::Task,
        // Here libgomp would make a team for the task, which corrupts the constructs around it and
        // later parallel regions.
        Tasks::Gnu(_) if !is_in_parallel_region() && !program_waits_unseen() => Deferral::Note,
        Tasks::Gnu(_) if is_in_parallel_region() && has_gnu_form(dependences) => Deferral::Task,
        Tasks::Gnu(_) | Tasks::Other => Deferral::Nothing,
    }
}

fn has_gnu_form(dependences: &[Dependence]) -> bool {
    !dependences.iter().any(Dependence::is_on_all_memory)
}

/// libgomp's list: the counts of all, and of each of its three kinds, and then their addresses.
fn gnu_list(dependences: &[Dependence]) -> Vec<usize> {
    let class = |it: &Dependence| match it.kind {
        Dependence::IN => 2,
        Dependence::MUTEXINOUTSET => 1,
        _ => 0,
    };
    let of = |wanted| dependences.iter().filter(move |it| class(it) == wanted).map(|it| it.address);
    let counts = (0..3).map(|class| of(class).count());
    [0, dependences.len()].into_iter().chain(counts).chain((0..3).flat_map(of)).collect()
}

fn nowhere() -> Ident {
    Ident::new(c";;;0;0;;".as_ptr())
}

/// Returns when the tasks that these depend on have finished.
pub fn wait_for(dependences: &[Dependence]) {
    // SAFETY: each list has the form that its library takes.
    unsafe {
        match &*TASKS {
            Tasks::Llvm(llvm) => {
                let (site, count) = (nowhere(), dependences.len() as i32);
                // libomp merges equal entries in place.
                let list = dependences.to_vec();
                (llvm.wait_for)(&site, (llvm.thread)(&site), count, list.as_ptr(), 0, 0);
            }
            Tasks::Gnu(gnu) if has_gnu_form(dependences) => {
                (gnu.wait_for)(gnu_list(dependences).as_ptr());
            }
            _ => wait_for_all(),
        }
    }
}

/// Returns when all child tasks of the current one have finished.
pub fn wait_for_all() {
    // SAFETY: it has no precondition. Without an OpenMP library there are no tasks.
    threads().into_iter().for_each(|host| unsafe { (host.wait_for_tasks)() });
}

/// Makes a task where [`deferral`] allows, which any thread may run before this returns.
pub fn spawn(dependences: Vec<Dependence>, device: i32, work: impl FnOnce() + 'static) {
    let work = Box::into_raw(Box::new(Box::new(work) as Work)) as usize;
    // SAFETY: each task has room for the box's address, and its function takes the box back.
    unsafe {
        match &*TASKS {
            Tasks::Llvm(llvm) => {
                const TIED: i32 = 1;
                let (site, bytes) = (nowhere(), size_of::<Task>());
                let (thread, count) = ((llvm.thread)(&site), dependences.len() as i32);
                let task = (llvm.new_task)(&site, thread, TIED, bytes, 0, run_llvm, device.into());
                (*task).work = work;
                (llvm.start_task)(&site, thread, task, count, dependences.as_ptr(), 0, 0);
            }
            Tasks::Gnu(gnu) => {
                const HOST: c_int = -2;
                const BY_VALUE: u16 = 0xd;
                const NOWAIT: u32 = 1;
                let list = (!dependences.is_empty()).then(|| gnu_list(&dependences));
                let list = list.as_ref().map_or(std::ptr::null(), Vec::as_ptr);
                (gnu.target)(HOST, run_gnu, 1, &work, &0, &BY_VALUE, NOWAIT, list, &0);
            }
            Tasks::Other => run_gnu(&work),
        }
    }
}

unsafe extern "C" fn run_gnu(work: *const usize) {
    // SAFETY: `spawn` put this box there, and a task runs once.
    unsafe { Box::from_raw(*work as *mut Work)() }
}

unsafe extern "C" fn run_llvm(_thread: i32, task: *mut Task) -> i32 {
    // SAFETY: as above.
    unsafe { run_gnu(&(*task).work) };
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependences_have_each_librarys_form() {
        assert_eq!((size_of::<Ident>(), size_of::<Dependence>()), (24, 24));
        let kinds = [Dependence::IN, Dependence::INOUTSET, Dependence::MUTEXINOUTSET, 3];
        let list =
            Vec::from_iter(kinds.into_iter().zip(10..).map(|it| Dependence::new(it.0, it.1)));
        assert_eq!(gnu_list(&list), [0, 4, 2, 1, 1, 11, 13, 12, 10]);
    }
}
