//! Catches the host reading a small destination, whose page also holds other data.
//!
//! Such a page cannot stay closed: a system call would fail on it. So for a while after a copy is
//! queued, the host runs one instruction at a time, and the page opens for each other use. The
//! handlers touch only this library's own variables, since the heap and the stack may be closed.

use std::arch::asm;
use std::ffi::{CStr, c_int, c_long};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::guard::{self, OPEN, pages_around, protect};
use super::{lock, this_thread};
use crate::kernel::signals;
use crate::memory::PAGE;

/// After one copy, and in a whole run.
const MOST_STEPS: u32 = 40_000;
const MOST_STEPS_IN_ALL: u32 = 400_000;
const MOST_EDGES: usize = 16;
const TRAP_FLAG: i64 = 0x100;
/// Any other system call ends the stepping: it may start a thread, block a signal or unmap a page.
const HARMLESS_CALLS: [c_long; 9] = [
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_fstat,
    libc::SYS_newfstatat,
    libc::SYS_lseek,
    libc::SYS_ioctl,
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_clock_gettime,
];

static IS_ON: AtomicBool = AtomicBool::new(false);
static STEPS_LEFT: AtomicU32 = AtomicU32::new(0);
static STEPS_TAKEN: AtomicU32 = AtomicU32::new(0);
/// The start and the end of each.
static EDGES: [[AtomicUsize; 2]; MOST_EDGES] =
    [const { [AtomicUsize::new(0), AtomicUsize::new(0)] }; MOST_EDGES];
/// A bit for each of them whose pages are closed.
static CLOSED: AtomicU32 = AtomicU32::new(0);

fn edges() -> impl Iterator<Item = (u32, Range<usize>)> {
    let all = EDGES.iter().map(|[start, end]| start.load(Relaxed)..end.load(Relaxed));
    (0..).map(|index| 1 << index).zip(all).take_while(|(_, edge)| !edge.is_empty())
}

/// Opens the pages of the edges that meet these addresses.
fn open(addresses: Range<usize>) {
    for (bit, pages) in edges().map(|(bit, edge)| (bit, pages_around(&edge))) {
        let meets = pages.start < addresses.end && addresses.start < pages.end;
        if meets && CLOSED.load(Relaxed) & bit != 0 {
            protect(&pages, *OPEN);
            CLOSED.fetch_and(!bit, Relaxed);
        }
    }
}

fn close() {
    for (bit, edge) in edges() {
        if CLOSED.fetch_or(bit, Relaxed) & bit == 0 {
            protect(&pages_around(&edge), libc::PROT_NONE);
        }
    }
}

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn is_wanted() -> bool {
    STEPS_LEFT.load(Relaxed) > 0
}

/// A debugger would stop at each step, and another thread's system calls would go unseen.
fn is_alone() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let value =
        |key| status.lines().find_map(|it| it.strip_prefix(key)?.trim().parse::<u32>().ok());
    // The simulator has one thread of its own.
    value("TracerPid:") == Some(0) && value("Threads:").is_some_and(|count| count <= 2)
}

pub fn renew() {
    STEPS_LEFT.store(MOST_STEPS.min(MOST_STEPS_IN_ALL - STEPS_TAKEN.load(Relaxed)), Relaxed);
}

/// Installs the handler, unless the program has one.
fn takes_traps() -> bool {
    // SAFETY: all-zero is a valid `sigaction`, and `step` has the type that SA_SIGINFO implies.
    unsafe {
        let (mut action, ours): (libc::sigaction, _) =
            (std::mem::zeroed(), step as *const () as usize);
        let mut blocked: libc::sigset_t = std::mem::zeroed();
        libc::sigaction(libc::SIGTRAP, std::ptr::null(), &mut action);
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut blocked);
        let is_free = [libc::SIG_DFL, ours].contains(&action.sa_sigaction)
            || is_fortrans(action.sa_sigaction);
        (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_SIGINFO | libc::SA_ONSTACK);
        is_free
            && [libc::SIGTRAP, libc::SIGSEGV].iter().all(|&it| libc::sigismember(&blocked, it) == 0)
            && libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut()) == 0
    }
}

fn is_in_library(address: usize, name: &str) -> bool {
    // SAFETY: all zeros are a valid description, and the name in a real one is a C string.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &mut found) != 0
            && CStr::from_ptr(found.dli_fname).to_str().is_ok_and(|path| path.contains(name))
    }
}

/// That handler only prints a backtrace.
fn is_fortrans(handler: usize) -> bool {
    is_in_library(handler, "/libgfortran.")
}

pub fn start(mut edges: Vec<Range<usize>>) {
    // The system writes the thread's own block, and the handlers read it.
    let own = this_thread() as usize;
    edges.retain(|edge| edge.end + 2 * PAGE < own || own + 2 * PAGE < edge.start);
    if edges.is_empty() || !is_alone() || !signals::handles_faults() || !takes_traps() {
        return STEPS_LEFT.store(0, Relaxed);
    }
    guard::provide_signal_stack();
    std::sync::LazyLock::force(&OPEN);
    let latest = edges.into_iter().rev().chain(std::iter::repeat(0..0));
    for ([start, end], edge) in EDGES.iter().zip(latest) {
        start.store(edge.start, Relaxed);
        end.store(edge.end, Relaxed);
    }
    // The simulator's thread looks at it under this lock.
    let driver = lock();
    IS_ON.store(true, Relaxed);
    drop(driver);
    // SAFETY: the trap has a handler.
    unsafe { asm!("pushfq", "or qword ptr [rsp], {flag}", "popfq", flag = const TRAP_FLAG) };
}

/// The next trap is the last.
pub fn stop() {
    if is_on() {
        IS_ON.store(false, Relaxed);
        open(0..usize::MAX);
    }
}

extern "C" fn step(_signal: c_int, _info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    let registers = &mut context.uc_mcontext.gregs;
    let next = registers[libc::REG_RIP as usize] as *const u8;
    // SAFETY: those are bytes of the next instruction.
    let is_call = is_on() && unsafe { *next == SYSCALL[0] && *next.add(1) == SYSCALL[1] };
    if !is_wanted() || is_call && !HARMLESS_CALLS.contains(&registers[libc::REG_RAX as usize]) {
        stop();
    }
    if !is_on() {
        registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
        return;
    }
    STEPS_LEFT.fetch_sub(1, Relaxed);
    STEPS_TAKEN.fetch_add(1, Relaxed);
    if is_call { open(0..usize::MAX) } else { close() }
}

/// Says whether the fault is in one of its pages, which is then open for one instruction.
pub fn resolve_fault(address: usize, is_write: bool, instruction: usize) -> bool {
    let is_closed = |(bit, edge): (u32, Range<usize>)| {
        CLOSED.load(Relaxed) & bit != 0 && pages_around(&edge).contains(&address)
    };
    if !edges().any(is_closed) {
        return false;
    }
    open(address..address + 1);
    if edges().any(|(_, edge)| edge.contains(&address)) {
        stop();
        // A write shows at the next wait, if there is one. String functions read beyond their data.
        if !is_write && !is_in_library(instruction, "/libc.") {
            guard::judge(address, is_write, instruction);
        }
    }
    true
}
