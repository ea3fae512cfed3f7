//! Reports what only the processor notices: a stack overflow, a division by zero, a wild jump, and
//! host code that touches device memory.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, OnceLock};

use super::hooks::Site;
use super::with;
use crate::memory::{self, ARENA};
use crate::{api, fault};

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
const HANDLER_STACK_BYTES: usize = 1 << 20;
/// Round to nearest, keep subnormal numbers, and trap nothing: as on a GPU.
const DEFAULT_MXCSR: u32 = 0x1f80;

static EARLIER_ACTIONS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

pub fn install() {
    LazyLock::force(&ARENA);
    // SAFETY: all-zero is a valid `sigaction`, and `handle` has the type that SA_SIGINFO implies.
    EARLIER_ACTIONS.get_or_init(|| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        SIGNALS.map(|signal| {
            let mut earlier = std::mem::zeroed();
            libc::sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

/// Runs code that may replace the handlers, and puts them back.
pub fn keeping_handlers<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: all-zero is a valid `sigaction`, which the call only fills.
    let before = SIGNALS.map(|signal| unsafe {
        let mut handler = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut handler);
        (signal, handler)
    });
    let result = action();
    for (signal, handler) in before {
        // SAFETY: it came from `sigaction`.
        unsafe { libc::sigaction(signal, &handler, std::ptr::null_mut()) };
    }
    result
}

/// The program may have replaced the handler since.
pub fn handles_faults() -> bool {
    // SAFETY: all-zero is a valid `sigaction`, which the call only fills.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
        action.sa_sigaction == handle as *const () as usize
    }
}

extern "C" fn handle(signal: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    // SAFETY: these four signals all carry an address.
    let address = unsafe { info.si_addr() } as usize;
    let register = |name: c_int| context.uc_mcontext.gregs[name as usize] as usize;
    if IN_KERNEL.get() {
        // libm stores through pointers that no check has seen, so their pages may be closed.
        let is_opened = with(|launch| {
            let region = launch.job.memory.find(address, 1).map(|it| it.start..it.end());
            region.is_some_and(|region| launch.job.memory.open_for_kernel(&region))
        });
        if is_opened {
            return;
        }
        with::<()>(|launch| {
            let site =
                Site { address: register(libc::REG_RIP) + 1, frame: register(libc::REG_RBP) };
            if launch.job.library.image.contains(&site.address) {
                site.restore();
            }
            launch.fail(match signal {
                libc::SIGFPE => "integer division by zero, or overflow in a division",
                libc::SIGILL => "the kernel trapped",
                _ if launch.is_private(address) => "the thread's stack overflowed",
                _ => "the thread crashed; it may have overrun a private array",
            })
        });
    }
    let is_write = register(libc::REG_ERR) & 2 != 0;
    let is_access = signal == libc::SIGSEGV && info.si_code > 0;
    if is_access && api::resolve_fault(address, is_write, register(libc::REG_RIP)) {
        return;
    }
    // The fault is the program's own. It recurs on return, and then meets the earlier handler.
    let earlier = SIGNALS.iter().zip(EARLIER_ACTIONS.get().into_iter().flatten());
    for (_, action) in earlier.filter(|(known, _)| **known == signal) {
        // SAFETY: the action came from `sigaction`. A signal that was sent has to be sent again.
        unsafe {
            libc::sigaction(signal, action, std::ptr::null_mut());
            if info.si_code <= 0 {
                libc::raise(signal);
            }
        }
    }
}

/// Gives the thread a GPU's rules of arithmetic while it lives.
pub struct Arithmetic(u32);

impl Arithmetic {
    pub fn enter() -> Self {
        let mut before = 0;
        // SAFETY: the control word is the one that Rust assumes.
        unsafe {
            asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut before, in(reg) &DEFAULT_MXCSR)
        };
        Self(before)
    }
}

impl Drop for Arithmetic {
    fn drop(&mut self) {
        // SAFETY: it is what the thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0) };
    }
}

/// Prepares the host thread for kernel code, and restores it afterwards.
pub struct Guard {
    stack: libc::stack_t,
    _arithmetic: Arithmetic,
}

impl Guard {
    pub fn enter() -> Self {
        // One kernel runs at a time, so one stack serves every host thread.
        static STACK: LazyLock<usize> = LazyLock::new(|| {
            memory::reserve(HANDLER_STACK_BYTES, libc::PROT_READ | libc::PROT_WRITE)
                .unwrap_or_else(|| fault::stop("out of memory"))
        });
        let ours = libc::stack_t {
            ss_sp: *STACK as *mut c_void,
            ss_flags: 0,
            ss_size: HANDLER_STACK_BYTES,
        };
        let mut guard = Self { stack: ours, _arithmetic: Arithmetic::enter() };
        // SAFETY: the stack is never unmapped.
        unsafe { libc::sigaltstack(&ours, &mut guard.stack) };
        IN_KERNEL.set(true);
        guard
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        IN_KERNEL.set(false);
        // SAFETY: it is what the thread had before.
        unsafe { libc::sigaltstack(&self.stack, std::ptr::null_mut()) };
    }
}
